// One thing that happens in a trace, with what the scan has worked out about it.
#ifndef ANALYZER_TIMELINE_EVENT_H
#define ANALYZER_TIMELINE_EVENT_H

#include "analyzer/model/results.h"
#include "analyzer/timeline/nvtx_stack.h"
#include "schema/reader.h"

enum event_kind {
  EVENT_KERNEL,
  EVENT_COPY,
  EVENT_CALL,
  EVENT_PAUSE,
  EVENT_RANGE,
  EVENT_RANGE_END,
  EVENT_PAGE_FAULT,
  EVENT_HOST_SAMPLE
};

// A CUDA call that queues a GPU operation.
struct launch {
  int64_t serial; // counts from 1
  int64_t process, correlation, end_ns, path, site;
  int64_t older; // the serial of the previous launch with the same hash
  bool is_graph;
};

struct event {
  enum event_kind kind;
  int64_t start_ns, end_ns;
  union {
    const struct kernel_record *kernel;
    const struct copy_record *copy;
    const struct call_record *call;
    const struct range_record *range; // of EVENT_RANGE
  };
  int64_t range_name;
  // When a kernel could begin its work. That is after its start if it waits for the previous
  // kernel.
  int64_t work_start_ns;
  const struct segment *segment; // in which it starts
  int64_t process;
  int64_t site;                // of a GPU operation, a call or a host sample; it may be UNKNOWN
  int64_t device, stream;      // of a GPU operation
  enum part part;              // what its time counts as; for a call, that is while the GPU is idle
  const struct launch *launch; // of a GPU operation, or of the call that queues one; or nullptr
  int64_t call_serial;         // of an operation's launch, even one that is stamped after it; or 0
  int64_t path;                // the NVTX ranges around the call, or around the operation's launch
  bool inside;                 // whether that path has the selected range
  bool selected_open;          // after a range starts or ends, whether the selected one is open
  const struct nvtx_stack *stack; // knows what paths and names stand for
};

static inline bool is_operation(const struct event *event) { return event->kind <= EVENT_COPY; }

// Returns a GPU operation's duration without its wait for the previous kernel.
static inline int64_t working_ns(const struct event *operation) {
  return operation->end_ns - operation->work_start_ns;
}

static inline bool is_range_event(const struct event *event) {
  return event->kind == EVENT_RANGE || event->kind == EVENT_RANGE_END;
}

#endif
