// What a kernel's symbol, or a range's name, says.
#ifndef SCHEMA_BASE_DEMANGLE_H
#define SCHEMA_BASE_DEMANGLE_H

#include <stdbool.h>
#include <stddef.h>

struct library {
  const char *pattern; // for fnmatch, of the name without its template arguments
  const char *name;
  bool communicates;
  const char *argument; // text that the template arguments must hold, where the name is a usual one
};

// For the caller to free, or NULL when memory runs out. Unless `whole`, it is bare of return type
// and parameters. A symbol that is not C++, or is past the limits, stays as it is.
char *symbol_demangle(const char *symbol, bool whole);
// NULL unless the kernel is from a vendor's library.
const struct library *symbol_library(const char *bare_name);

// How much of an NVTX range's name to keep. Under emit_nvtx, PyTorch ends each with numbers that
// differ from call to call.
size_t symbol_range_length(const char *range_name);

#endif
