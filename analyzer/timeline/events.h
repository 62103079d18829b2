// A trace's records as one stream of events, in which each GPU operation knows its launch.
#ifndef ANALYZER_TIMELINE_EVENTS_H
#define ANALYZER_TIMELINE_EVENTS_H

#include "analyzer/timeline/nvtx_stack.h"
#include "schema/reader.h"

// An operation finds its launch among this many of the latest. A full queue holds about 1,000.
enum { KEPT_LAUNCHES = 1 << 16 };
// For so long after a launch, the host counts as busy with the next: a framework takes up to that.
enum { DISPATCH_NS = 100000 };

enum event_kind {
  EVENT_KERNEL,
  EVENT_COPY,
  EVENT_CALL,
  EVENT_PAUSE,
  EVENT_RANGE,
  EVENT_RANGE_END,
  EVENT_FAULT
};

// A call that queues work.
struct launch {
  int64_t serial; // from 1 up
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
    int64_t range_name;
  };
  int64_t process, device, stream; // the last two are for operations
  enum part part;                  // what its time counts as; for a call, while the GPU is idle
  const struct launch *launch;     // of an operation or of the call that queues one; or NULL
  int64_t path;                    // the ranges of its launch
  bool inside;                     // the range that the analysis is restricted to
};

// Returns false to end the scan, having set the error.
typedef bool timeline_visitor(void *context, const struct event *event, struct ranges *ranges,
                              struct error *error);

enum {
  SEE_KERNELS = 1 << RECORD_KERNEL | 1 << RECORD_PAUSE,
  SEE_COPIES_AND_CALLS = 1 << RECORD_COPY | 1 << RECORD_CALL | 1 << RECORD_SWITCH,
  SEE_FAULTS = 1 << RECORD_FAULT,
  SEE_RANGES = 1 << RECORD_RANGE // and have their totals, and early launches, put in the results
};

// Visits, by rising start, at least what `seen` asks for. Times are traced ones.
bool timeline_scan(struct reader *reader, struct results *results, unsigned seen,
                   timeline_visitor *visit, void *context, struct error *error);

#endif
