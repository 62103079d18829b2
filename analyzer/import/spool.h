// Saves standard input or a pipe in a temporary file, since a trace is read out of order.
#ifndef ANALYZER_IMPORT_SPOOL_H
#define ANALYZER_IMPORT_SPOOL_H

#include "schema/base/error.h"

// The file has no name, so nothing is left behind however we end. `path` leads to it all the same.
struct spool {
  int file;
  char path[32];
};

// Whether `name` is "-", a pipe or a socket.
bool spool_is_needed(const char *name);
// Reads to the end, unless the first bytes show that it is no trace. On success, close the file.
bool spool_fill(struct spool *spool, const char *name, struct error *error);

#endif
