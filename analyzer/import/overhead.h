// Decides what a profiler's "overhead" records mean. Some are the profiler's own cost, and become
// pauses. Others are the program's loading of its kernels, or hold nobody up.
#ifndef ANALYZER_IMPORT_OVERHEAD_H
#define ANALYZER_IMPORT_OVERHEAD_H

#include "schema/base/array.h"
#include "schema/records.h"

struct builder;

// Times are the file's. They are converted at the end, when the run's span is known.
struct overheads {
  ARRAY(struct pause_record) pauses;
  ARRAY(struct call_record) loads;
};

// The thread that the time was spent on.
enum overhead_thread { THREAD_NOT_RECORDED, THREAD_QUEUES_WORK, THREAD_IN_BACKGROUND };

// `record` gives the times, the process and the thread, and a name that is an id in our strings.
void overhead_add(struct builder *builder, struct call_record record, enum overhead_thread thread);
// Stores the pauses and the loading. The builder's notable calls must be sorted by start.
void overheads_finish(struct builder *builder);

#endif
