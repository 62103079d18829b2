// Finds where the host waits for GPU work that is not in the file, such as work that was queued
// before the profiler started. Such time would otherwise look like an idle GPU.
#ifndef ANALYZER_IMPORT_MISSING_WORK_H
#define ANALYZER_IMPORT_MISSING_WORK_H

#include "schema/base/array.h"
#include "schema/records.h"

struct builder;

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

// Takes note of a GPU operation, whose times are stored times.
void missing_work_see(struct builder *builder, struct span span, int64_t stream,
                      int64_t correlation);
// Stores the waits as pauses, with a note that makes the trace incomplete. The builder's notable
// calls must be sorted by start.
void missing_work_finish(struct builder *builder);

#endif
