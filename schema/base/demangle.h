// Turns a kernel's symbol into its C++ name.
#ifndef SCHEMA_BASE_DEMANGLE_H
#define SCHEMA_BASE_DEMANGLE_H

// Returns a string for the caller to free, or nullptr when memory runs out. Unless `whole` is set,
// the name is bare: it has no return type and no parameters. A symbol that is not C++, or that is
// too long to demangle safely, is returned as it is.
char *symbol_demangle(const char *symbol, bool whole);

#endif
