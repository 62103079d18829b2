// Converts the program's wide strings to UTF-8.
#ifndef COLLECTOR_INJECT_UTF8_H
#define COLLECTOR_INJECT_UTF8_H

#include <wchar.h>

enum { MAX_UTF8_BYTES = 4096 };

// Returns `text`, which is truncated if it is too long. A nullptr string gives empty text.
const char *utf8_of(const wchar_t *wide, char text[MAX_UTF8_BYTES]);

#endif
