// Decodes a code object's table of lines. CPython's own function for that would follow pointers
// that may have gone stale, if the frame is another thread's.
#ifndef COLLECTOR_INJECT_STACKS_PYTHON_LINES_H
#define COLLECTOR_INJECT_STACKS_PYTHON_LINES_H

#include <stddef.h>
#include <stdint.h>

struct line_table {
  const unsigned char *bytes;
  size_t size;
  int minor; // of the Python that made it
  int64_t first_line;
};

// Returns the line of the instruction that starts `offset` bytes into the bytecode, or UNKNOWN.
int64_t python_lines_find(struct line_table table, int64_t offset);

#endif
