// The latest launches lie in a ring, chained by a hash of their correlation.
#include "analyzer/timeline/events.h"

#include "analyzer/timeline/capture_windows.h"

#include <stdlib.h>
#include <string.h>

// Queueing work takes a few microseconds. A longer copy call waits, and a far longer launch loads
// its kernel, unless that has run before.
enum { WAITING_COPY_NS = 20000, LOADING_LAUNCH_NS = 1000000 };

enum { HELD_CALL_NS = 2000000, KEPT_ORPHANS = 1 << 12 };

enum { TRAITS_KNOWN = 1, IS_GRAPH = 2, IS_SET = 4, IS_ASYNC = 8 };

struct timeline {
  const struct results *results;
  struct ranges *ranges;
  timeline_visitor *visit;
  void *context;
  int64_t switching_until_ns, serial, newest[KEPT_LAUNCHES];
  struct launch launches[KEPT_LAUNCHES];
  struct orphan {
    int64_t process, correlation, count;
  } orphans[KEPT_ORPHANS]; // kernels whose launch has not been seen
  int64_t early_launches;
  bool sees_calls, sees_ranges;
  int64_t next_end_ns;             // of a range
  struct event kernel, copy, call; // kept, so that only what changes need be set
  unsigned char traits[];          // of each string, as the name of a call
};

// The number is not negative.
static size_t slot(int64_t number, size_t slots) { return (size_t)number % slots; }

static int64_t *newest_like(struct timeline *timeline, int64_t process, int64_t correlation) {
  return &timeline->newest[((uint64_t)correlation + (uint64_t)process * 40503) % KEPT_LAUNCHES];
}

static struct launch *find_launch(struct timeline *timeline, int64_t process, int64_t correlation) {
  enum { MOST_TRIES = 64 };
  int64_t serial = *newest_like(timeline, process, correlation);
  for (int tries = 0; tries < MOST_TRIES && serial > MAX(timeline->serial - KEPT_LAUNCHES, 0);
       tries++) {
    struct launch *launch = &timeline->launches[slot(serial, KEPT_LAUNCHES)];
    if (launch->correlation == correlation && launch->process == process) return launch;
    serial = launch->older;
  }
  return NULL;
}

static unsigned traits_of(struct timeline *timeline, int64_t string) {
  unsigned char *traits = &timeline->traits[string];
  const char *name = *traits ? NULL : tables_string(timeline->results->tables, string);
  if (name)
    *traits = TRAITS_KNOWN | (is_graph_launch(name) ? IS_GRAPH : 0) |
              (strstr(name, "Memset") ? IS_SET : 0) | (strstr(name, "Async") ? IS_ASYNC : 0);
  return *traits;
}

static enum part part_of_call(const struct call_record *call, unsigned traits,
                              const struct steady_state *steady) {
  int64_t length_ns = call->end_ns - call->start_ns;
  switch (call->role) {
  case CALL_LAUNCH:
    return length_ns < LOADING_LAUNCH_NS || traits & IS_GRAPH ||
                   is_in_steady_state(steady, call->start_ns)
               ? PART_IDLE_LAUNCH
               : PART_IDLE_LOAD;
  case CALL_COPY:
    return traits & IS_SET || (length_ns < WAITING_COPY_NS && traits & IS_ASYNC) ? PART_IDLE_LAUNCH
                                                                                 : PART_IDLE_SYNC;
  case CALL_SYNC: return PART_IDLE_SYNC;
  case CALL_ALLOCATE: return PART_IDLE_ALLOCATE;
  case CALL_LOAD:
  case CALL_CONTEXT: return PART_IDLE_LOAD;
  default: return PART_IDLE_HOST;
  }
}

static void describe_call(struct timeline *timeline, struct event *event,
                          const struct call_record *call) {
  unsigned traits = traits_of(timeline, call->name);
  event->call = call;
  event->process = call->process;
  event->part = part_of_call(call, traits, &timeline->results->steady);
  event->path = ranges_path(timeline->ranges, call);
  event->launch = NULL;
  if (call->role != CALL_LAUNCH && call->role != CALL_COPY) return;
  struct orphan *orphan = &timeline->orphans[slot(call->correlation, KEPT_ORPHANS)];
  if (orphan->count && orphan->correlation == call->correlation && orphan->process == call->process)
    timeline->early_launches += orphan->count, orphan->count = 0;
  int64_t *newest = newest_like(timeline, call->process, call->correlation);
  struct launch *launch = &timeline->launches[slot(++timeline->serial, KEPT_LAUNCHES)];
  *launch = (struct launch){timeline->serial, call->process, call->correlation, call->end_ns,
                            event->path,      *newest,       traits & IS_GRAPH};
  *newest = timeline->serial;
  event->launch = launch;
}

// The two clocks can disagree by enough to put an operation before its launch, which then is about
// now.
static inline void describe_operation(struct timeline *timeline, struct event *event,
                                      int64_t stream_id, int64_t correlation) {
  const struct stream *stream = tables_row(timeline->results->tables, TABLE_STREAMS, stream_id);
  struct launch *launch =
      timeline->serial ? find_launch(timeline, stream->process, correlation) : NULL;
  event->process = stream->process;
  event->device = stream->device;
  event->stream = stream_id;
  event->launch = launch;
  if (!launch && correlation && event->kind == EVENT_KERNEL && timeline->sees_calls) {
    struct orphan *orphan = &timeline->orphans[slot(correlation, KEPT_ORPHANS)];
    bool same = orphan->correlation == correlation && orphan->process == stream->process;
    *orphan = (struct orphan){stream->process, correlation, same ? orphan->count + 1 : 1};
  }
  event->path = launch ? launch->path : NO_RANGES;
  if (!launch && timeline->sees_ranges)
    event->path = ranges_path(
        timeline->ranges,
        &(struct call_record){.process = stream->process, .thread = UNKNOWN, .role = CALL_OTHER});
}

static void describe_kernel(struct timeline *timeline, struct event *event,
                            const struct kernel_record *kernel) {
  const struct results *results = timeline->results;
  const struct function *function =
      &results->functions.items[results->function_ids[kernel->config]];
  describe_operation(timeline, event, kernel->stream, kernel->correlation);
  event->kernel = kernel;
  event->device = function->device;
  event->part = function->communicates ? PART_COMMUNICATION : PART_KERNELS;
}

static void describe_copy(struct timeline *timeline, struct event *event,
                          const struct copy_record *copy) {
  describe_operation(timeline, event, copy->stream, copy->correlation);
  event->copy = copy;
  event->part = copy->direction == COPY_WHOLE_GRAPH ? PART_KERNELS : PART_COPIES;
}

static inline bool show(struct timeline *timeline, struct event *event, struct error *error) {
  if (event->path == UNKNOWN) return FAIL_MEMORY(error);
  event->inside = ranges_inside(timeline->ranges, event->path);
  return timeline->visit(timeline->context, event, timeline->ranges, error);
}

static bool show_pause(struct timeline *timeline, int64_t process, int64_t start_ns, int64_t end_ns,
                       struct error *error) {
  return show(
      timeline,
      &(struct event){EVENT_PAUSE, start_ns, end_ns, .process = process, .part = PART_COLLECTOR},
      error);
}

static bool close_ranges(struct timeline *timeline, int64_t until_ns, struct error *error) {
  for (int64_t end_ns;
       (end_ns = timeline->next_end_ns = ranges_next_end(timeline->ranges)) <= until_ns;) {
    struct event event = {EVENT_RANGE_END, end_ns, end_ns,
                          .range_name = ranges_close(timeline->ranges)};
    if (!show(timeline, &event, error)) return false;
  }
  return true;
}

// While the counters are being switched, the driver holds some calls for tens of milliseconds.
static bool pause_if_held(struct timeline *timeline, const struct call_record *call,
                          struct error *error) {
  int64_t until_ns = MIN(call->end_ns, timeline->switching_until_ns);
  return until_ns - call->start_ns < HELD_CALL_NS ||
         (call->role != CALL_ALLOCATE && call->role != CALL_LAUNCH) ||
         show_pause(timeline, call->process, call->start_ns, until_ns, error);
}

static bool take_rare(struct timeline *timeline, enum record_kind kind, const void *record,
                      struct error *error) {
  const struct span *span = record;
  const struct pause_record *pause = record;
  const struct fault_record *fault = record;
  if (kind == RECORD_SWITCH) {
    timeline->switching_until_ns = MAX(timeline->switching_until_ns, span->end_ns);
    return true;
  }
  if (kind == RECORD_PAUSE)
    return show_pause(timeline, pause->process, span->start_ns, span->end_ns, error);
  if (kind == RECORD_FAULT)
    return show(timeline,
                &(struct event){EVENT_FAULT, span->start_ns, span->end_ns, .device = fault->device},
                error);
  int64_t name = ranges_open(timeline->ranges, record);
  timeline->next_end_ns = MIN(timeline->next_end_ns, span->end_ns);
  return name == UNKNOWN
             ? FAIL_MEMORY(error)
             : show(timeline,
                    &(struct event){EVENT_RANGE, span->start_ns, span->end_ns, .range_name = name},
                    error);
}

static bool take(struct timeline *timeline, enum record_kind kind, const void *record,
                 struct error *error) {
  const struct span *span = record;
  if (span->start_ns >= timeline->next_end_ns && !close_ranges(timeline, span->start_ns, error))
    return false;
  struct event *event;
  switch (kind) {
  case RECORD_KERNEL: describe_kernel(timeline, event = &timeline->kernel, record); break;
  case RECORD_COPY: describe_copy(timeline, event = &timeline->copy, record); break;
  case RECORD_CALL:
    if (!pause_if_held(timeline, record, error)) return false;
    describe_call(timeline, event = &timeline->call, record);
    break;
  default: return take_rare(timeline, kind, record, error);
  }
  event->start_ns = span->start_ns, event->end_ns = span->end_ns;
  return show(timeline, event, error);
}

// An operation lies within a window, and keeps its length even if a damaged trace says otherwise.
static const void *in_traced_time(const struct traced *traced, enum record_kind kind,
                                  const void *record, struct sample_record *largest) {
  const struct span *span = record;
  memcpy(largest, record, record_layouts[kind].size);
  largest->start_ns = traced_time(traced, span->start_ns);
  largest->end_ns = kind <= RECORD_COPY ? largest->start_ns + span->end_ns - span->start_ns
                                        : traced_time(traced, span->end_ns);
  return largest;
}

static bool take_all(struct timeline *timeline, struct reader *reader, unsigned kinds,
                     struct error *error) {
  const struct traced *traced = &timeline->results->traced;
  struct scan *scan = scan_new(reader, kinds);
  struct sample_record moved;
  enum record_kind kind;
  const void *record;
  bool going = scan || FAIL_MEMORY(error);
  while (going && (going = scan_next(scan, &kind, &record, error)) && record)
    going = take(timeline, kind,
                 traced->stretches.count ? in_traced_time(traced, kind, record, &moved) : record,
                 error);
  scan_free(scan);
  return going;
}

bool timeline_scan(struct reader *reader, struct results *results, unsigned seen,
                   timeline_visitor *visit, void *context, struct error *error) {
  struct timeline *timeline =
      calloc(1, sizeof *timeline + results->tables->of[TABLE_STRINGS].count);
  struct ranges *ranges = ranges_new(results->tables, results->range);
  bool scanned = (timeline && ranges) || FAIL_MEMORY(error);
  if (scanned) {
    timeline->results = results;
    timeline->kernel.kind = EVENT_KERNEL;
    timeline->copy.kind = EVENT_COPY;
    timeline->call.kind = EVENT_CALL;
    timeline->ranges = ranges;
    timeline->visit = visit;
    timeline->context = context;
    unsigned kinds = seen | (results->range ? SEE_RANGES | 1 << RECORD_CALL : 0);
    timeline->sees_calls = kinds >> RECORD_CALL & 1;
    timeline->sees_ranges = kinds & SEE_RANGES;
    scanned = take_all(timeline, reader, kinds, error) &&
              close_ranges(timeline, TRACE_MAX_NS, error) &&
              (!(seen & SEE_RANGES) || ranges_conclude(ranges, results) || FAIL_MEMORY(error));
    if (seen & SEE_RANGES) results->early_launches = timeline->early_launches;
  }
  ranges_free(ranges);
  free(timeline);
  return scanned;
}
