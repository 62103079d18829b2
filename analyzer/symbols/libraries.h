// Tells which compute library a kernel belongs to.
#ifndef ANALYZER_SYMBOLS_LIBRARIES_H
#define ANALYZER_SYMBOLS_LIBRARIES_H

// Takes a demangled name without return type or parameters. Returns nullptr for any other kernel.
const char *compute_library(const char *bare_name);

#endif
