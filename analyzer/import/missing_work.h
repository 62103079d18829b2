// Finds where the host waits for GPU work that is not in the file, such as work that was queued
// before the profiler started. Such time would otherwise look like an idle GPU.
#ifndef ANALYZER_IMPORT_MISSING_WORK_H
#define ANALYZER_IMPORT_MISSING_WORK_H

#include "analyzer/import/imported_run.h"
#include "schema/base/array.h"

// A time in which some GPU is busy, apart from gaps that are shorter than a long call.
struct busy_stretch {
  int64_t start_ns, end_ns;
  int64_t process, correlation; // of its first operation
  int64_t newest_correlation;   // the greatest of all its operations
};

struct missing_work {
  ARRAY(struct busy_stretch) stretches;
  bool streams_wait_for_host; // The program can hold a stream up, as with a host function.
};

struct missing_waits {
  struct pause_record *items;
  size_t count, capacity;
  char note[400]; // empty if the waits are too short to matter, and then there are none
};

// Both return false when memory runs out. The operation's times are stored times.
bool missing_work_see(struct missing_work *work, struct span span, int64_t process,
                      int64_t correlation);
// `waits` must start as all zeroes, and the caller frees its items.
bool missing_work_find(struct missing_work *work, const struct imported_run *run,
                       struct missing_waits *waits);

#endif
