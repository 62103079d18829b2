// A trace's records as one stream of events, in which each GPU operation knows its launch call.
#ifndef ANALYZER_TIMELINE_EVENTS_H
#define ANALYZER_TIMELINE_EVENTS_H

#include "analyzer/model/results.h"
#include "analyzer/timeline/event.h"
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
  const char *range;             // the argument of --range, or nullptr
  const struct phase_plan *plan; // it is empty until the steps have been found
};

static inline struct timeline timeline_of(struct reader *reader, const struct results *results) {
  return (struct timeline){reader, &results->catalog, &results->capture, results->range,
                           &results->plan};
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
  SEE_HOST_SAMPLES = 1 << RECORD_HOST_SAMPLE,
  SEE_RANGES = 1 << RECORD_RANGE,
  SEE_FIRST_CALLS = 1 << RECORD_KIND_COUNT, // only those of the first FIRST_LAUNCHES launches
  SEE_RANGE_STARTS = SEE_FIRST_CALLS
                     << 1 // just the records: no names, ends or paths, which are slow
};

// Visits at least the events that `seen` asks for, by rising start. All times are traced times.
// Unless it is nullptr, `early_launches` gets the number of kernels that start before their call.
bool events_scan(const struct timeline *timeline, unsigned seen, event_visitor *visit,
                 void *context, int64_t *early_launches, struct error *error);

#endif
