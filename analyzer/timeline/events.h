// A trace's records as one stream of events, in which each GPU operation knows its launch call.
#ifndef ANALYZER_TIMELINE_EVENTS_H
#define ANALYZER_TIMELINE_EVENTS_H

#include "analyzer/model/results.h"
#include "analyzer/timeline/nvtx_stack.h"
#include "schema/reader.h"

// A GPU operation looks for its launch among this many of the latest. A full queue holds about
// 1,000.
enum { KEPT_LAUNCHES = 1 << 16 };
// For this long after a launch, the host counts as preparing the next one, as frameworks need to.
enum { DISPATCH_NS = 100000 };

// What every pass over the events reads.
struct timeline {
  struct reader *reader;
  const struct catalog *catalog;
  const struct capture *capture;
  const char *range;             // the argument of --range, or NULL
  const struct phase_plan *plan; // it is empty until the steps have been found
};

static inline struct timeline timeline_of(struct reader *reader, const struct results *results) {
  return (struct timeline){reader, &results->catalog, &results->capture, results->range,
                           &results->plan};
}

enum event_kind {
  EVENT_KERNEL,
  EVENT_COPY,
  EVENT_CALL,
  EVENT_PAUSE,
  EVENT_RANGE,
  EVENT_RANGE_END,
  EVENT_PAGE_FAULT
};

// A CUDA call that queues a GPU operation.
struct launch {
  int64_t serial; // counts from 1
  int64_t process, correlation, end_ns, path;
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
  int64_t device, stream;      // of a GPU operation
  enum part part;              // what its time counts as; for a call, that is while the GPU is idle
  const struct launch *launch; // of a GPU operation, or of the call that queues one; or NULL
  int64_t call_serial;         // of an operation's launch, even one that is stamped after it; or 0
  int64_t path;                // the NVTX ranges around the call, or around the operation's launch
  bool inside;                 // whether that path has the selected range
  bool selected_open;          // after a range starts or ends, whether the selected one is open
  const struct nvtx_stack *stack; // knows what paths and names stand for
};

static inline bool is_operation(const struct event *event) { return event->kind <= EVENT_COPY; }

static inline bool is_range_event(const struct event *event) {
  return event->kind == EVENT_RANGE || event->kind == EVENT_RANGE_END;
}

// Returns false to end the scan, having set the error.
typedef bool event_visitor(void *context, const struct event *event, struct error *error);

enum { FIRST_LAUNCHES = 1 << 17 };

// Sets of record kinds.
enum {
  SEE_KERNELS = 1 << RECORD_KERNEL | 1 << RECORD_PAUSE,
  SEE_COPIES = 1 << RECORD_COPY,
  SEE_CALLS = 1 << RECORD_CALL | 1 << RECORD_SWITCH,
  SEE_PAGE_FAULTS = 1 << RECORD_FAULT,
  SEE_RANGES = 1 << RECORD_RANGE,
  SEE_FIRST_CALLS = 1 << RECORD_KIND_COUNT // only those of the first FIRST_LAUNCHES launches
};

// Visits at least the events that `seen` asks for, by rising start. All times are traced times.
// Unless it is NULL, `early_launches` gets the number of kernels that start before their call.
bool events_scan(const struct timeline *timeline, unsigned seen, event_visitor *visit,
                 void *context, int64_t *early_launches, struct error *error);

#endif
