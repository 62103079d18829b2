// What a kernel's symbol says.
#ifndef SCHEMA_SYMBOL_H
#define SCHEMA_SYMBOL_H

#include <stdbool.h>

struct library {
  const char *mark, *name;
  bool communicates;
  bool lends_types;        // so in a template argument its mark means nothing
  const char *second_mark; // where the first is an everyday word
};

// For the caller to free, or NULL when memory runs out. Unless `whole`, it is bare of return type
// and parameters. A symbol that is not C++, or is past the limits, stays as it is.
char *symbol_demangle(const char *symbol, bool whole);
// NULL unless the kernel is from a vendor's library.
const struct library *symbol_library(const char *bare_name);

#endif
