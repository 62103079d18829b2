// Prints text from a user or a trace so that it cannot act as markup or as terminal commands.
#ifndef SCHEMA_BASE_ESCAPE_H
#define SCHEMA_BASE_ESCAPE_H

#include <stdio.h>

// Selects UTF-8, whatever the user's locale is. Call it first in main.
void escape_prepare(void);

// Writes control characters and bytes that are not UTF-8 as \xNN, and puts `escape` before each
// ASCII character that is in `special`.
void escape_print(FILE *out, const char *text, const char *special, const char *escape);

// Returns the length of the longest prefix of at most `most` bytes that does not split a character.
int escape_fit(const char *text, size_t most);

// Returns a copy that is escaped into valid UTF-8, for the caller to free. When memory runs out, it
// calls error_note_oom and returns nullptr.
char *escape_copy(const char *text, bool keep_controls);

#endif
