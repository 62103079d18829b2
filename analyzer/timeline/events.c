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

struct scanner {
  struct timeline timeline;
  struct nvtx_stack *stack;
  event_visitor *visit;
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

static int64_t *newest_like(struct scanner *scanner, int64_t process, int64_t correlation) {
  return &scanner->newest[((uint64_t)correlation + (uint64_t)process * 40503) % KEPT_LAUNCHES];
}

static struct launch *find_launch(struct scanner *scanner, int64_t process, int64_t correlation) {
  enum { MOST_TRIES = 64 };
  int64_t serial = *newest_like(scanner, process, correlation);
  for (int tries = 0; tries < MOST_TRIES && serial > MAX(scanner->serial - KEPT_LAUNCHES, 0);
       tries++) {
    struct launch *launch = &scanner->launches[slot(serial, KEPT_LAUNCHES)];
    if (launch->correlation == correlation && launch->process == process) return launch;
    serial = launch->older;
  }
  return NULL;
}

static unsigned traits_of(struct scanner *scanner, int64_t string) {
  unsigned char *traits = &scanner->traits[string];
  const char *name = *traits ? NULL : tables_string(scanner->timeline.catalog->tables, string);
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

static void describe_call(struct scanner *scanner, struct event *event,
                          const struct call_record *call) {
  unsigned traits = traits_of(scanner, call->name);
  event->call = call;
  event->process = call->process;
  event->part = part_of_call(call, traits, scanner->timeline.steady);
  event->path = nvtx_stack_path_of(scanner->stack, call);
  event->launch = NULL;
  if (call->role != CALL_LAUNCH && call->role != CALL_COPY) return;
  struct orphan *orphan = &scanner->orphans[slot(call->correlation, KEPT_ORPHANS)];
  if (orphan->count && orphan->correlation == call->correlation && orphan->process == call->process)
    scanner->early_launches += orphan->count, orphan->count = 0;
  int64_t *newest = newest_like(scanner, call->process, call->correlation);
  struct launch *launch = &scanner->launches[slot(++scanner->serial, KEPT_LAUNCHES)];
  *launch = (struct launch){scanner->serial, call->process, call->correlation, call->end_ns,
                            event->path,     *newest,       traits & IS_GRAPH};
  *newest = scanner->serial;
  event->launch = launch;
}

// The two clocks can disagree by enough to put an operation before its launch, which then is about
// now.
static inline void describe_operation(struct scanner *scanner, struct event *event,
                                      int64_t stream_id, int64_t correlation) {
  const struct stream *stream =
      tables_row(scanner->timeline.catalog->tables, TABLE_STREAMS, stream_id);
  struct launch *launch =
      scanner->serial ? find_launch(scanner, stream->process, correlation) : NULL;
  event->process = stream->process;
  event->device = stream->device;
  event->stream = stream_id;
  event->launch = launch;
  if (!launch && correlation && event->kind == EVENT_KERNEL && scanner->sees_calls) {
    struct orphan *orphan = &scanner->orphans[slot(correlation, KEPT_ORPHANS)];
    bool same = orphan->correlation == correlation && orphan->process == stream->process;
    *orphan = (struct orphan){stream->process, correlation, same ? orphan->count + 1 : 1};
  }
  event->path = launch ? launch->path : NO_RANGES;
  if (!launch && scanner->sees_ranges)
    event->path = nvtx_stack_path_of(
        scanner->stack,
        &(struct call_record){.process = stream->process, .thread = UNKNOWN, .role = CALL_OTHER});
}

static void describe_kernel(struct scanner *scanner, struct event *event,
                            const struct kernel_record *kernel) {
  const struct function *function =
      scanner->timeline.catalog->configs.items[kernel->config].function;
  describe_operation(scanner, event, kernel->stream, kernel->correlation);
  event->kernel = kernel;
  event->device = function->device;
  event->part = function->communicates ? PART_COMMUNICATION : PART_KERNELS;
}

static void describe_copy(struct scanner *scanner, struct event *event,
                          const struct copy_record *copy) {
  describe_operation(scanner, event, copy->stream, copy->correlation);
  event->copy = copy;
  event->part = copy->direction == COPY_WHOLE_GRAPH ? PART_KERNELS : PART_COPIES;
}

static inline bool show(struct scanner *scanner, struct event *event, struct error *error) {
  if (event->path == UNKNOWN) return FAIL_MEMORY(error);
  event->stack = scanner->stack;
  event->inside = nvtx_stack_path(scanner->stack, event->path)->selected;
  if (is_range_event(event)) event->selected_open = nvtx_stack_selected_open(scanner->stack);
  return scanner->visit(scanner->context, event, error);
}

static bool show_pause(struct scanner *scanner, int64_t process, int64_t start_ns, int64_t end_ns,
                       struct error *error) {
  return show(
      scanner,
      &(struct event){EVENT_PAUSE, start_ns, end_ns, .process = process, .part = PART_COLLECTOR},
      error);
}

static bool close_ranges(struct scanner *scanner, int64_t until_ns, struct error *error) {
  for (int64_t end_ns;
       (end_ns = scanner->next_end_ns = nvtx_stack_next_end(scanner->stack)) <= until_ns;) {
    struct event event = {EVENT_RANGE_END, end_ns, end_ns,
                          .range_name = nvtx_stack_close(scanner->stack)};
    if (!show(scanner, &event, error)) return false;
  }
  return true;
}

// While the counters are being switched, the driver holds some calls for tens of milliseconds.
static bool pause_if_held(struct scanner *scanner, const struct call_record *call,
                          struct error *error) {
  int64_t until_ns = MIN(call->end_ns, scanner->switching_until_ns);
  return until_ns - call->start_ns < HELD_CALL_NS ||
         (call->role != CALL_ALLOCATE && call->role != CALL_LAUNCH) ||
         show_pause(scanner, call->process, call->start_ns, until_ns, error);
}

static bool take_rare(struct scanner *scanner, enum record_kind kind, const void *record,
                      struct error *error) {
  const struct span *span = record;
  const struct pause_record *pause = record;
  const struct fault_record *fault = record;
  if (kind == RECORD_SWITCH) {
    scanner->switching_until_ns = MAX(scanner->switching_until_ns, span->end_ns);
    return true;
  }
  if (kind == RECORD_PAUSE)
    return show_pause(scanner, pause->process, span->start_ns, span->end_ns, error);
  if (kind == RECORD_FAULT)
    return show(
        scanner,
        &(struct event){EVENT_PAGE_FAULT, span->start_ns, span->end_ns, .device = fault->device},
        error);
  int64_t name = nvtx_stack_open(scanner->stack, record);
  scanner->next_end_ns = MIN(scanner->next_end_ns, span->end_ns);
  return name == UNKNOWN
             ? FAIL_MEMORY(error)
             : show(scanner,
                    &(struct event){EVENT_RANGE, span->start_ns, span->end_ns, .range_name = name},
                    error);
}

static bool take(struct scanner *scanner, enum record_kind kind, const void *record,
                 struct error *error) {
  const struct span *span = record;
  if (span->start_ns >= scanner->next_end_ns && !close_ranges(scanner, span->start_ns, error))
    return false;
  struct event *event;
  switch (kind) {
  case RECORD_KERNEL: describe_kernel(scanner, event = &scanner->kernel, record); break;
  case RECORD_COPY: describe_copy(scanner, event = &scanner->copy, record); break;
  case RECORD_CALL:
    if (!pause_if_held(scanner, record, error)) return false;
    describe_call(scanner, event = &scanner->call, record);
    break;
  default: return take_rare(scanner, kind, record, error);
  }
  event->start_ns = span->start_ns, event->end_ns = span->end_ns;
  return show(scanner, event, error);
}

// An operation lies within a window, and keeps its length even if a damaged trace says otherwise.
static const void *in_traced_time(const struct capture *capture, enum record_kind kind,
                                  const void *record, struct sample_record *largest) {
  const struct span *span = record;
  memcpy(largest, record, record_layouts[kind].size);
  largest->start_ns = capture_time(capture, span->start_ns);
  largest->end_ns = kind <= RECORD_COPY ? largest->start_ns + span->end_ns - span->start_ns
                                        : capture_time(capture, span->end_ns);
  return largest;
}

static bool take_all(struct scanner *scanner, unsigned kinds, struct error *error) {
  const struct capture *capture = scanner->timeline.capture;
  struct scan *scan = scan_new(scanner->timeline.reader, kinds);
  struct sample_record moved;
  enum record_kind kind;
  const void *record;
  bool going = scan || FAIL_MEMORY(error);
  while (going && (going = scan_next(scan, &kind, &record, error)) && record)
    going = take(scanner, kind,
                 capture->windows.count ? in_traced_time(capture, kind, record, &moved) : record,
                 error);
  scan_free(scan);
  return going;
}

bool events_scan(const struct timeline *timeline, unsigned seen, event_visitor *visit,
                 void *context, int64_t *early_launches, struct error *error) {
  const struct tables *tables = timeline->catalog->tables;
  struct scanner *scanner = calloc(1, sizeof *scanner + tables->of[TABLE_STRINGS].count);
  struct nvtx_stack *stack = nvtx_stack_new(tables, timeline->range);
  bool scanned = (scanner && stack) || FAIL_MEMORY(error);
  if (scanned) {
    scanner->timeline = *timeline;
    scanner->kernel.kind = EVENT_KERNEL;
    scanner->copy.kind = EVENT_COPY;
    scanner->call.kind = EVENT_CALL;
    scanner->stack = stack;
    scanner->visit = visit;
    scanner->context = context;
    unsigned kinds = seen | (timeline->range ? SEE_RANGES | 1 << RECORD_CALL : 0);
    scanner->sees_calls = kinds >> RECORD_CALL & 1;
    scanner->sees_ranges = kinds & SEE_RANGES;
    scanned = take_all(scanner, kinds, error) && close_ranges(scanner, TRACE_MAX_NS, error);
    if (early_launches) *early_launches = scanner->early_launches;
  }
  nvtx_stack_free(stack);
  free(scanner);
  return scanned;
}
