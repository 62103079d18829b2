// Tells which vendor library a kernel belongs to.
#ifndef ANALYZER_SYMBOLS_LIBRARIES_H
#define ANALYZER_SYMBOLS_LIBRARIES_H

// Takes a demangled name without return type or parameters. Returns NULL for a user's own kernel.
const char *kernel_library(const char *bare_name);

#endif
