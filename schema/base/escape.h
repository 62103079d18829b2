// Prints text that came from a user or a trace, so that it stays text.
#ifndef SCHEMA_BASE_ESCAPE_H
#define SCHEMA_BASE_ESCAPE_H

#include <stdbool.h>
#include <stdio.h>

// Makes output UTF-8 whatever the user's locale is. Call first in main.
void escape_prepare(void);

// Writes control characters and bytes that are not UTF-8 as \xNN, and puts `escape` before each
// ASCII character that is in `special`.
void escape_print(FILE *out, const char *text, const char *special, const char *escape);

// How many bytes of the text, at most `most`, hold whole characters.
int escape_fit(const char *text, size_t most);

// A copy that is valid UTF-8, for the caller to free. NULL when memory runs out.
char *escape_copy(const char *text, bool keep_controls);

#endif
