// Claims the trace's file name without destroying anything.
#ifndef COLLECTOR_OUTPUT_H
#define COLLECTOR_OUTPUT_H

#include "schema/error.h"

#include <limits.h>

struct output {
  const char *path;
  int claim;                   // holds a lock that tells other collectors the file is in use
  char earlier[PATH_MAX + 16]; // where the file that had this name went; empty if there was none
};

// Leaves an empty file at `path`.
bool output_claim(struct output *output, const char *path, struct error *error);
// Removes the new file, and gives an earlier one its name back.
void output_undo(const struct output *output);
void output_release(struct output *output);

#endif
