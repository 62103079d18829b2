// Saves standard input or a pipe in a temporary file, because reading a trace needs random access.
#ifndef ANALYZER_IMPORT_SPOOL_H
#define ANALYZER_IMPORT_SPOOL_H

#include "schema/base/error.h"

// The file is unlinked, so nothing is left behind however the process ends. It can still be opened
// through `path`, which is under /proc/self/fd.
struct spool {
  int file;
  char path[32];
};

// Whether `name` is "-", a pipe or a socket.
bool spool_is_needed(const char *name);
// Copies the input to its end, or stops early if the first bytes show that it is not a trace. After
// a success, the caller closes `spool->file`.
bool spool_fill(struct spool *spool, const char *name, struct error *error);

#endif
