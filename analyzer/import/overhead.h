// Decides what a profiler's "overhead" records mean. Some are the profiler's own cost, and become
// pauses. Others are the program's loading of its kernels, or hold nobody up.
#ifndef ANALYZER_IMPORT_OVERHEAD_H
#define ANALYZER_IMPORT_OVERHEAD_H

#include "analyzer/import/imported_run.h"
#include "schema/base/array.h"

// Times are the file's. They are converted at the end, when the run's span is known.
struct overheads {
  ARRAY(struct pause_record) pauses;
  ARRAY(struct call_record) loads;
};

// The thread that the time was spent on.
enum overhead_thread { THREAD_NOT_RECORDED, THREAD_QUEUES_WORK, THREAD_IN_BACKGROUND };

// Both return false when memory runs out.
bool overhead_add(struct overheads *overheads, const char *name, struct call_record record,
                  enum overhead_thread thread);
// Leaves in both arrays the records to store, with stored times.
bool overheads_finish(struct overheads *overheads, const struct imported_run *run);

#endif
