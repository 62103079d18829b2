// Claims the trace's file name without destroying anything.
#ifndef COLLECTOR_CLI_OUTPUT_FILE_H
#define COLLECTOR_CLI_OUTPUT_FILE_H

#include "schema/base/error.h"

#include <limits.h>
#include <stdint.h>

struct output_file {
  const char *path;
  int claim;                   // holds a lock that tells other collectors the file is in use
  char earlier[PATH_MAX + 16]; // where the file that had this name went; empty if there was none
  int64_t readers_since_ns;    // since when a commit has waited for a reader, or 0
};

// Leaves an empty file at `path`.
bool output_file_claim(struct output_file *output, const char *path, struct error *error);
// Locks new readers out. Returns true once the current readers have left, or have had 50 ms to. It
// never blocks: call it until it returns true, commit, and then call output_file_admit_readers.
bool output_file_ready_to_commit(struct output_file *output, int64_t now_ns);
void output_file_admit_readers(struct output_file *output);
// Removes the new file, and gives an earlier one its name back.
void output_file_undo(const struct output_file *output);
void output_file_release(struct output_file *output);

#endif
