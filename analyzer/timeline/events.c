// The latest launches are kept in a ring, and chained by a hash of their correlation ids.
#include "analyzer/timeline/events.h"

#include "analyzer/timeline/capture_windows.h"
#include "analyzer/timeline/lookahead.h"

#include <stdlib.h>
#include <string.h>

// Queueing work takes a few microseconds. A copy call that takes longer is waiting for the GPU, and
// a launch that takes far longer is loading its kernel, unless it is in a step.
enum { WAITING_COPY_NS = 20000, LOADING_LAUNCH_NS = 1000000 };

enum { HELD_CALL_NS = 2000000, KEPT_ORPHANS = 1 << 12 };
// Programmatic dependent launch exists from this compute capability on.
enum { FIRST_MAJOR_WITH_DEPENDENT_LAUNCH = 9 };

enum { TRAITS_KNOWN = 1, IS_GRAPH = 2, IS_SET = 4, IS_ASYNC = 8 };

struct scanner {
  struct timeline timeline;
  struct nvtx_stack *stack;
  event_visitor *visit;
  void *context;
  int64_t switching_until_ns, serial, newest[KEPT_LAUNCHES];
  struct launch launches[KEPT_LAUNCHES];
  struct orphan {
    int64_t process, correlation, kernels;
  } orphans[KEPT_ORPHANS]; // operations whose launch call has not been seen
  struct lookahead lookahead;
  const struct segment *segment;
  int64_t *stream_ends_ns; // of each stream's latest kernel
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

static const struct launch *find_launch(struct scanner *scanner, int64_t process,
                                        int64_t correlation) {
  enum { MOST_TRIES = 64 };
  // All the nodes of a graph have the same launch.
  const struct launch *previous = scanner->kernel.launch;
  if (previous && previous->correlation == correlation && previous->process == process)
    return previous;
  int64_t serial = *newest_like(scanner, process, correlation);
  for (int tries = 0; tries < MOST_TRIES && serial > MAX(scanner->serial - KEPT_LAUNCHES, 0);
       tries++) {
    struct launch *launch = &scanner->launches[slot(serial, KEPT_LAUNCHES)];
    if (launch->correlation == correlation && launch->process == process) return launch;
    serial = launch->older;
  }
  return nullptr;
}

static unsigned traits_of(struct scanner *scanner, int64_t string) {
  unsigned char *traits = &scanner->traits[string];
  const char *name = *traits ? nullptr : tables_string(scanner->timeline.catalog->tables, string);
  if (name)
    *traits = TRAITS_KNOWN | (is_graph_launch(name) ? IS_GRAPH : 0) |
              (strstr(name, "Memset") ? IS_SET : 0) | (strstr(name, "Async") ? IS_ASYNC : 0);
  return *traits;
}

static enum part part_of_call(const struct call_record *call, unsigned traits, bool in_step) {
  int64_t length_ns = call->end_ns - call->start_ns;
  switch (call->role) {
  case CALL_LAUNCH:
    return length_ns < LOADING_LAUNCH_NS || traits & IS_GRAPH || in_step ? PART_IDLE_LAUNCH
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
  event->site = call->site;
  event->part = part_of_call(call, traits, scanner->segment->steps);
  event->path = scanner->sees_ranges ? nvtx_stack_path_of(scanner->stack, call) : NO_RANGES;
  event->launch = nullptr;
  if (call->role != CALL_LAUNCH && call->role != CALL_COPY) return;
  struct orphan *orphan = &scanner->orphans[slot(call->correlation, KEPT_ORPHANS)];
  int64_t *newest = newest_like(scanner, call->process, call->correlation);
  struct launch *launch = &scanner->launches[slot(++scanner->serial, KEPT_LAUNCHES)];
  *launch = (struct launch){scanner->serial, call->process, call->correlation, call->end_ns,
                            event->path,     call->site,    *newest,           traits & IS_GRAPH};
  *newest = scanner->serial;
  event->launch = launch;
  if (!call->correlation || orphan->correlation != call->correlation ||
      orphan->process != call->process)
    return;
  scanner->early_launches += orphan->kernels;
  *orphan = (struct orphan){};
  lookahead_resolve(&scanner->lookahead, launch);
}

// An operation whose call has not come gets the ranges that are open now, until the call does come.
// Returns whether it should wait for that.
static inline bool describe_operation(struct scanner *scanner, struct event *event,
                                      int64_t stream_id, int64_t correlation) {
  const struct stream *stream =
      tables_row(scanner->timeline.catalog->tables, TABLE_STREAMS, stream_id);
  const struct launch *launch =
      scanner->serial ? find_launch(scanner, stream->process, correlation) : nullptr;
  event->process = stream->process;
  event->device = stream->device;
  event->stream = stream_id;
  if (event->site == UNKNOWN && launch) event->site = launch->site;
  event->launch = launch;
  event->call_serial = launch ? launch->serial : 0;
  bool awaits_call = !launch && correlation && scanner->sees_calls;
  if (awaits_call) {
    struct orphan *orphan = &scanner->orphans[slot(correlation, KEPT_ORPHANS)];
    bool same = orphan->correlation == correlation && orphan->process == stream->process;
    *orphan = (struct orphan){stream->process, correlation,
                              (same ? orphan->kernels : 0) + (event->kind == EVENT_KERNEL)};
  }
  event->path = launch ? launch->path : NO_RANGES;
  if (!launch && scanner->sees_ranges)
    event->path = nvtx_stack_path_of(
        scanner->stack,
        &(struct call_record){.process = stream->process, .thread = UNKNOWN, .role = CALL_OTHER});
  return awaits_call;
}

static bool describe_kernel(struct scanner *scanner, struct event *event,
                            const struct kernel_record *kernel) {
  const struct function *function =
      scanner->timeline.catalog->configs.items[kernel->config].function;
  event->site = kernel->site;
  bool awaits_call = describe_operation(scanner, event, kernel->stream, kernel->correlation);
  event->kernel = kernel;
  event->device = function->device;
  event->part = function->communicates ? PART_COMMUNICATION : PART_KERNELS;
  int64_t *previous_end_ns = &scanner->stream_ends_ns[kernel->stream];
  bool waits = kernel->start_ns < *previous_end_ns && *previous_end_ns < kernel->end_ns &&
               scanner->timeline.catalog->gpus.items[function->device].device->compute_major >=
                   FIRST_MAJOR_WITH_DEPENDENT_LAUNCH;
  event->work_start_ns = waits ? *previous_end_ns : kernel->start_ns;
  *previous_end_ns = MAX(*previous_end_ns, kernel->end_ns);
  return awaits_call;
}

static bool describe_copy(struct scanner *scanner, struct event *event,
                          const struct copy_record *copy) {
  event->copy = copy;
  event->site = copy->site;
  event->part = copy->direction == COPY_WHOLE_GRAPH ? PART_KERNELS : PART_COPIES;
  event->work_start_ns = copy->start_ns;
  return describe_operation(scanner, event, copy->stream, copy->correlation);
}

static inline bool deliver(struct scanner *scanner, struct event *event, struct error *error) {
  if (event->path == UNKNOWN) return FAIL_MEMORY(error);
  event->inside = nvtx_stack_path(scanner->stack, event->path)->selected;
  return scanner->visit(scanner->context, event, error);
}

static bool deliver_queued(struct scanner *scanner, int64_t now_ns, struct error *error) {
  for (struct event *event; (event = lookahead_pop(&scanner->lookahead, now_ns));)
    if (!deliver(scanner, event, error)) return false;
  return true;
}

static inline bool show_or_queue(struct scanner *scanner, struct event *event, bool awaits_call,
                                 struct error *error) {
  event->segment = scanner->segment;
  if (!awaits_call && !scanner->lookahead.count) return deliver(scanner, event, error);
  lookahead_push(&scanner->lookahead, event, awaits_call);
  return deliver_queued(scanner, event->start_ns, error);
}

static bool show(struct scanner *scanner, struct event *event, struct error *error) {
  event->stack = scanner->stack;
  event->selected_open = nvtx_stack_selected_open(scanner->stack);
  return show_or_queue(scanner, event, false, error);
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

// While PM sampling is being switched on or off, the driver holds some calls for tens of
// milliseconds.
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
  if (kind == RECORD_HOST_SAMPLE)
    return show(scanner,
                &(struct event){EVENT_HOST_SAMPLE, span->start_ns, span->end_ns,
                                .site = ((const struct host_sample_record *)record)->site},
                error);
  if (kind == RECORD_FAULT)
    return show(
        scanner,
        &(struct event){EVENT_PAGE_FAULT, span->start_ns, span->end_ns, .device = fault->device},
        error);
  int64_t name = scanner->sees_ranges ? nvtx_stack_open(scanner->stack, record) : 0;
  scanner->next_end_ns = MIN(scanner->next_end_ns, span->end_ns);
  return name == UNKNOWN ? FAIL_MEMORY(error)
                         : show(scanner,
                                &(struct event){EVENT_RANGE, span->start_ns, span->end_ns,
                                                .range = record, .range_name = name},
                                error);
}

static bool take(struct scanner *scanner, enum record_kind kind, const void *record,
                 struct error *error) {
  const struct span *span = record;
  if (span->start_ns >= scanner->next_end_ns && !close_ranges(scanner, span->start_ns, error))
    return false;
  while (span->start_ns >= scanner->segment->end_ns) scanner->segment++;
  struct event *event;
  bool awaits_call = false;
  switch (kind) {
  case RECORD_KERNEL:
    awaits_call = describe_kernel(scanner, event = &scanner->kernel, record);
    break;
  case RECORD_COPY: awaits_call = describe_copy(scanner, event = &scanner->copy, record); break;
  case RECORD_CALL:
    if (!pause_if_held(scanner, record, error)) return false;
    describe_call(scanner, event = &scanner->call, record);
    break;
  default: return take_rare(scanner, kind, record, error);
  }
  event->start_ns = span->start_ns, event->end_ns = span->end_ns;
  return show_or_queue(scanner, event, awaits_call, error);
}

// A GPU operation lies within one capture window, so it keeps its length even if a damaged trace
// says otherwise.
static const void *in_traced_time(const struct capture *capture, enum record_kind kind,
                                  const void *record, struct sample_record *largest) {
  const struct span *span = record;
  memcpy(largest, record, record_layouts[kind].size);
  largest->start_ns = capture_time(capture, span->start_ns);
  largest->end_ns = kind <= RECORD_COPY ? largest->start_ns + span->end_ns - span->start_ns
                                        : capture_time(capture, span->end_ns);
  return largest;
}

static bool take_all(struct scanner *scanner, unsigned kinds, unsigned first_kinds,
                     struct error *error) {
  const struct capture *capture = scanner->timeline.capture;
  struct scan *scan = scan_new(scanner->timeline.reader, kinds | first_kinds);
  int64_t drop_at = first_kinds ? FIRST_LAUNCHES : INT64_MAX;
  struct sample_record moved;
  enum record_kind kind;
  const void *record;
  bool going = scan || FAIL_MEMORY(error);
  while (going && (going = scan_next(scan, &kind, &record, error)) && record) {
    going = take(scanner, kind,
                 capture->windows.count ? in_traced_time(capture, kind, record, &moved) : record,
                 error);
    if (scanner->serial < drop_at) continue;
    scan_drop_kinds(scan, first_kinds);
    scanner->sees_calls = false;
    drop_at = INT64_MAX;
  }
  scan_free(scan);
  return going && close_ranges(scanner, TRACE_MAX_NS, error) &&
         deliver_queued(scanner, INT64_MAX, error);
}

bool events_scan(const struct timeline *timeline, unsigned seen, event_visitor *visit,
                 void *context, int64_t *early_launches, struct error *error) {
  static const struct segment whole_run = {0, INT64_MAX, .place = START_UP};
  const struct tables *tables = timeline->catalog->tables;
  struct scanner *scanner = calloc(1, sizeof *scanner + tables->of[TABLE_STRINGS].count);
  struct nvtx_stack *stack = nvtx_stack_new(tables, timeline->range);
  int64_t *stream_ends_ns = calloc(tables->of[TABLE_STREAMS].count + 1, sizeof *stream_ends_ns);
  bool scanned = (scanner && stack && stream_ends_ns) || FAIL_MEMORY(error);
  if (scanned) {
    scanner->timeline = *timeline;
    scanner->kernel = (struct event){EVENT_KERNEL, .stack = stack};
    scanner->copy = (struct event){EVENT_COPY, .stack = stack};
    scanner->call = (struct event){EVENT_CALL, .stack = stack};
    scanner->stack = stack;
    scanner->stream_ends_ns = stream_ends_ns;
    scanner->segment = timeline->plan->segments.items ?: &whole_run;
    scanner->visit = visit;
    scanner->context = context;
    unsigned kinds = (seen & ~(SEE_FIRST_CALLS | SEE_RANGE_STARTS)) |
                     (timeline->range ? SEE_RANGES | 1 << RECORD_CALL : 0),
             first_kinds = seen & SEE_FIRST_CALLS ? 1 << RECORD_CALL & ~kinds : 0;
    scanner->sees_calls = (kinds | first_kinds) >> RECORD_CALL & 1;
    scanner->sees_ranges = kinds & SEE_RANGES;
    scanned =
        take_all(scanner, kinds | (seen & SEE_RANGE_STARTS ? SEE_RANGES : 0), first_kinds, error);
    if (early_launches) *early_launches = scanner->early_launches;
  }
  nvtx_stack_free(stack);
  free(stream_ends_ns);
  free(scanner);
  return scanned;
}
