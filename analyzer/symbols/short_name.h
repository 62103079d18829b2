// Kernel names: demangled, shortened, and traced to their library.
#ifndef ANALYZER_SYMBOLS_SHORT_NAME_H
#define ANALYZER_SYMBOLS_SHORT_NAME_H

#include "analyzer/model/results.h"

// Sets the function's names, library and whether it communicates. False when memory runs out.
bool names_describe(struct function *function, const char *symbol);
// A regular expression for the function's own name, safe inside single quotes, for the caller to
// free. NULL when memory runs out.
char *names_pattern(const struct function *function);

#endif
