// What both the collector and the analyzer must recognise in the names of kernels and NVTX ranges.
#ifndef SCHEMA_NAMES_H
#define SCHEMA_NAMES_H

#include <stddef.h>

// Identifies the kernels of one library by their bare (demangled, parameterless) names.
struct library_pattern {
  // An extended fnmatch pattern for the whole name, from its namespace up to its template
  // arguments. A library's word inside a name proves nothing: a user may write compare_with_cublas.
  const char *pattern;
  const char *library;
  // Text that the template arguments must contain, for names that a user might choose too.
  const char *argument;
};

// Returns the library of the first pattern that matches, or nullptr.
const char *library_pattern_find(const struct library_pattern *patterns, size_t count,
                                 const char *bare_name);

// Returns the library of a kernel that exchanges data with other GPUs, or nullptr for any other
// kernel.
const char *communication_library(const char *bare_name);

// Returns how many bytes of an NVTX range's name to keep. Under emit_nvtx, PyTorch ends each name
// with numbers that differ from call to call.
size_t range_name_length(const char *range_name);

#endif
