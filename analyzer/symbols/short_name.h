// Derives a kernel's demangled name, short name and library from its symbol.
#ifndef ANALYZER_SYMBOLS_SHORT_NAME_H
#define ANALYZER_SYMBOLS_SHORT_NAME_H

#include "analyzer/model/catalog.h"

// Sets the function's `name`, `short_name`, `stem`, `library`, `task`, `communicates` and
// `multiplies`. The caller frees the first three. Returns false when memory runs out.
bool names_describe(struct function *function, const char *symbol);
// Returns a regular expression that matches the function's unqualified name, and is safe inside a
// shell's single quotes. The caller frees it. Returns nullptr when memory runs out.
char *names_pattern(const struct function *function);

#endif
