// An operation starts once it is launched and those before it are done: those of its stream, those
// that use the same engine, and one that it was seen to wait for. Whichever came last in the trace
// keeps its measured delay, and the other is given a usual one.
#include "analyzer/advice/simulate_gpu.h"

#include "analyzer/advice/simulate_host.h"
#include "analyzer/model/tracing_cost.h"

#include <stdlib.h>
#include <string.h>

enum { USUAL_LAG_NS = 3000, USUAL_GAP_NS = 1500, GRAPH_GAP_NS = 100, TRIGGER_NS = 20000 };
enum { KEPT_QUEUED = 4096, KEPT_STREAMS = 64, MAX_RUNNING = 32 };
#define TANGLED_CALLS 0.05
enum { ENOUGH_KERNELS = 1 << 16, ENOUGH_STEPS = 200 };
#define LIKE_THE_WHOLE 0.005

enum engine { ENGINE_SMS, ENGINE_COMMUNICATION, ENGINE_TO_DEVICE, ENGINE_TO_HOST, ENGINE_COUNT };

struct tagged {
  int64_t tag;
  struct moment moment;
};

struct play {
  const struct results *results;
  struct forecast *forecast;
  struct host host;
  bool *uses_device; // for each process
  bool over;
  double share; // of the window, that was played
  int64_t kernels;
  int64_t paused_ns, paused_until_ns, queued_serial, started_serial;
  struct moment end, finished, engines[ENGINE_COUNT];
  struct tagged queued[KEPT_QUEUED], streams[KEPT_STREAMS], running[MAX_RUNNING];
  size_t running_count;
  double hidden_ns[ENGINE_COUNT];
};

static int64_t own_time(const struct play *play, int64_t at_ns) {
  return MAX(at_ns, play->paused_until_ns) - play->paused_ns;
}

static void keep_later(const struct play *play, struct moment *moment, const struct moment *other) {
  moment->seen_ns = MAX(moment->seen_ns, other->seen_ns);
  moment->own_ns = MAX(moment->own_ns, other->own_ns);
  for (size_t i = 0; i < play->forecast->count; i++)
    moment->at_ns[i] = MAX(moment->at_ns[i], other->at_ns[i]);
}

static void finish_operations(struct play *play, int64_t until_ns) {
  for (size_t i = play->running_count; i--;) {
    struct tagged *done = &play->running[i];
    if (done->moment.seen_ns > until_ns) continue;
    done->moment.own_ns = own_time(play, done->moment.seen_ns);
    keep_later(play, &play->engines[done->tag], &done->moment);
    if (done->moment.seen_ns >= play->finished.seen_ns) play->finished = done->moment;
    if (i < --play->running_count) *done = play->running[play->running_count];
  }
  play->host.gpu_busy = play->running_count;
}

static void note_queued(struct play *play) {
  struct tagged *queued = &play->queued[play->host.call.serial % KEPT_QUEUED];
  if (!play->host.call.serial || queued->tag == play->host.call.serial || !play->host.running)
    return;
  queued->tag = play->host.call.serial;
  queued->moment = play->host.now;
}

static void end_call(struct play *play, int64_t at_ns) {
  finish_operations(play, at_ns);
  host_end_call(&play->host, at_ns, own_time(play, at_ns),
                MAX(play->queued_serial - play->started_serial, 0));
  note_queued(play);
}

static enum engine engine_of(const struct event *operation) {
  if (operation->kind == EVENT_KERNEL)
    return operation->part == PART_KERNELS ? ENGINE_SMS : ENGINE_COMMUNICATION;
  return operation->copy->direction == COPY_TO_DEVICE ? ENGINE_TO_DEVICE
         : operation->copy->direction == COPY_TO_HOST ? ENGINE_TO_HOST
                                                      : ENGINE_SMS;
}

static bool can_be_hidden(const struct event *operation) {
  return operation->kind == EVENT_COPY && engine_of(operation) >= ENGINE_TO_DEVICE &&
         !is_pageable(operation->copy) && operation->copy->bytes > SMALL_COPY_BYTES;
}

static double duration_after(const struct change *change, const struct event *operation) {
  double duration_ns = (double)(operation->end_ns - operation->start_ns);
  if (operation->kind == EVENT_KERNEL)
    return change->saved ? duration_ns * (1 - change->saved[operation->kernel->config])
                         : duration_ns;
  const struct copy_record *copy = operation->copy;
  bool at_rate =
      change->copies == COPIES_AT_RATE ||
      (change->copies == PAGEABLE_AT_RATE && is_pageable(copy) && copy->bytes > SMALL_COPY_BYTES);
  if (at_rate) return fmin(duration_ns, (double)copy->bytes / change->gb_per_s);
  return change->copies == COPIES_HIDDEN && can_be_hidden(operation) ? 0 : duration_ns;
}

static void add_to(struct tally *tally, const struct event *operation) {
  tally->count++;
  tally->total_ns += (double)(operation->end_ns - operation->start_ns);
  if (operation->kind == EVENT_COPY) tally->bytes += (double)operation->copy->bytes;
}

static void count_operation(struct play *play, const struct event *operation) {
  struct forecast *forecast = play->forecast;
  enum engine engine = engine_of(operation);
  if (operation->part == PART_KERNELS) add_to(&forecast->kernels, operation);
  if (engine < ENGINE_TO_DEVICE) return;
  add_to(engine == ENGINE_TO_DEVICE ? &forecast->to_device : &forecast->to_host, operation);
  if (is_pageable(operation->copy) && operation->copy->bytes > SMALL_COPY_BYTES)
    add_to(&forecast->pageable, operation);
  if (can_be_hidden(operation))
    play->hidden_ns[engine] += (double)(operation->end_ns - operation->start_ns);
}

// The host's clock when it had launched the operation, or NULL if that was before the window.
static const struct moment *launch_of(struct play *play, const struct event *operation) {
  if (!operation->launch) return NULL;
  int64_t serial = operation->launch->serial;
  const struct tagged *queued = &play->queued[serial % KEPT_QUEUED];
  if (play->host.in_call && play->host.call.serial == serial && queued->tag != serial) {
    host_reach_operation(&play->host, operation, own_time(play, operation->start_ns));
    note_queued(play);
  }
  return queued->tag == serial ? &queued->moment : NULL;
}

static void find_start(struct play *play, const struct event *operation, struct moment *start) {
  const struct moment *launch = launch_of(play, operation);
  const struct tagged *stream = &play->streams[operation->stream % KEPT_STREAMS];
  *start = play->engines[engine_of(operation)];
  if (stream->tag == operation->stream && stream->moment.seen_ns <= operation->start_ns)
    keep_later(play, start, &stream->moment);
  int64_t own_ns = own_time(play, operation->start_ns);
  if (start->seen_ns == play->finished.seen_ns)
    start->own_ns = play->finished.own_ns;
  else if (own_ns - play->finished.own_ns <= TRIGGER_NS &&
           (!launch || launch->own_ns + USUAL_LAG_NS <= play->finished.own_ns))
    keep_later(play, start, &play->finished);
  double gap_ns = (double)(own_ns - start->own_ns),
         lag_ns = launch ? (double)(own_ns - launch->own_ns) : 0;
  if (launch && lag_ns - USUAL_LAG_NS < gap_ns)
    gap_ns = fmin(gap_ns, USUAL_GAP_NS);
  else
    lag_ns = fmin(lag_ns, USUAL_LAG_NS);
  bool is_node = operation->launch && operation->launch->is_graph;
  double traced_ns = fmin(is_node ? TRACED_NODE_NS : TRACED_GAP_NS,
                          gap_ns + (double)(operation->end_ns - operation->start_ns) / 2);
  for (size_t i = 0; i < play->forecast->count; i++) {
    const struct change *change = &play->forecast->changes[operation->inside ? i : 0];
    if (change->gaps == GAPS_GONE) {
      if (launch) start->at_ns[i] = MAX(start->at_ns[i], launch->at_ns[i]);
      continue;
    }
    start->at_ns[i] += change->gaps == GAPS_OF_A_GRAPH && operation->launch && !is_node
                           ? MIN(gap_ns - traced_ns, GRAPH_GAP_NS)
                           : gap_ns - (i == AS_TRACED ? 0 : traced_ns);
    if (launch) start->at_ns[i] = MAX(start->at_ns[i], launch->at_ns[i] + lag_ns);
  }
  start->seen_ns = operation->start_ns;
  start->own_ns = own_ns;
}

static void begin(struct play *play, int64_t at_ns) {
  struct moment zero = {at_ns, own_time(play, at_ns)};
  play->host.now = play->finished = play->end = zero;
  for (enum engine engine = 0; engine < ENGINE_COUNT; engine++) play->engines[engine] = zero;
  play->host.running = true;
}

static bool agrees(double played, double whole) {
  return fabs(played - whole) <= LIKE_THE_WHOLE * whole;
}

// A long steady state need not be played to its end, once the part played has the pace of the whole
// and keeps the GPU as busy. A rare event that the part lacks then weighs too little to matter.
static bool stands_for_all(struct play *play, const struct moment *start) {
  const struct results *results = play->results;
  const struct steady_state *steady = &results->steady;
  if (++play->kernels % ENOUGH_KERNELS || results->range || !steady->steps) return false;
  double share = (double)play->kernels / ((double)steady->steps * steady->launches_per_step),
         kernel_ns = 0;
  for (size_t i = 0; i < results->kernels.count; i++) {
    const struct kernel *listed = &results->kernels.items[i];
    if (listed->config->device == results->busiest_device && !listed->function->communicates)
      kernel_ns += (double)listed->headline_ns;
  }
  bool stands = share * (double)steady->steps >= ENOUGH_STEPS &&
                agrees(play->forecast->kernels.total_ns, share * kernel_ns) &&
                agrees(start->at_ns[AS_TRACED], share * own_ns(&results->job[WINDOW_STEADY]));
  if (stands) play->share = share;
  return stands;
}

static void add_operation(struct play *play, const struct event *operation) {
  const struct steady_state *steady = &play->results->steady;
  if (operation->launch)
    play->started_serial = MAX(play->started_serial, operation->launch->serial);
  if (!play->host.running && operation->start_ns < steady->from_ns) return;
  if (!play->host.running) begin(play, operation->start_ns);
  if (play->running_count == MAX_RUNNING) finish_operations(play, INT64_MAX);
  struct tagged *running = &play->running[play->running_count++];
  struct moment *moment = &running->moment;
  running->tag = engine_of(operation);
  find_start(play, operation, moment);
  if (operation->kind == EVENT_KERNEL &&
      ((steady->steps && operation->start_ns >= steady->to_ns) || stands_for_all(play, moment))) {
    play->end = *moment;
    play->over = true;
    return;
  }
  for (size_t i = 0; i < play->forecast->count; i++)
    moment->at_ns[i] +=
        duration_after(&play->forecast->changes[operation->inside ? i : 0], operation);
  moment->seen_ns = operation->end_ns;
  moment->own_ns += operation->end_ns - operation->start_ns;
  play->streams[operation->stream % KEPT_STREAMS] = (struct tagged){operation->stream, *moment};
  if (play->host.in_call && play->host.call.awaits && operation->launch &&
      operation->launch->serial == play->host.call.serial)
    play->host.awaited = *moment;
  if (operation->inside) count_operation(play, operation);
}

static bool visit(void *context, const struct event *event, struct ranges *ranges,
                  struct error *error) {
  (void)ranges, (void)error;
  struct play *play = context;
  struct host *host = &play->host;
  if (event->kind >= EVENT_RANGE || !play->uses_device[event->process]) return true;
  if (host->in_call && host->call.end_ns <= event->start_ns) end_call(play, host->call.end_ns);
  finish_operations(play, event->start_ns);
  if (event->kind == EVENT_PAUSE) {
    play->paused_ns += overlap_ns(event->start_ns, event->end_ns, play->paused_until_ns, INT64_MAX);
    play->paused_until_ns = MAX(play->paused_until_ns, event->end_ns);
  } else if (event->kind != EVENT_CALL) {
    if (event->device == play->results->busiest_device) add_operation(play, event);
  } else if (host_matters(host, event)) {
    if (host->in_call) end_call(play, event->start_ns);
    if (event->launch) play->queued_serial = event->launch->serial;
    host_begin_call(host, event, own_time(play, event->start_ns));
  }
  return !play->over;
}

static void scale_up(struct tally *tally, double share) {
  *tally =
      (struct tally){round(tally->count / share), tally->total_ns / share, tally->bytes / share};
}

// Time of the window that the play did not cover, such as start-up, stays as it is.
static void conclude(struct play *play, struct results *results) {
  struct forecast *forecast = play->forecast;
  if (!play->over) finish_operations(play, INT64_MAX);
  for (enum engine engine = 0; engine < ENGINE_COUNT; engine++)
    keep_later(play, &play->end, &play->engines[engine]);
  scale_up(&forecast->kernels, play->share);
  scale_up(&forecast->to_device, play->share);
  scale_up(&forecast->to_host, play->share);
  scale_up(&forecast->pageable, play->share);
  for (enum activity activity = 0; activity < ACTIVITY_COUNT; activity++)
    scale_up(&forecast->host[activity], play->share);
  double *end_ns = play->end.at_ns, window_ns = own_ns(&results->job[results->headline]);
  bool played_whole = results->steady.steps && !results->range;
  double scale = played_whole || window_ns < end_ns[AS_TRACED] ? window_ns / end_ns[AS_TRACED] : 1;
  results->tracing_ns = fmax((end_ns[AS_TRACED] - end_ns[UNTRACED]) * scale, 0);
  window_ns = played_whole ? end_ns[UNTRACED] : window_ns - results->tracing_ns;
  for (size_t i = FIRST_CHANGE; i < forecast->count; i++) {
    if (forecast->changes[i].copies == COPIES_HIDDEN)
      end_ns[i] =
          fmax(end_ns[i], fmax(play->hidden_ns[ENGINE_TO_DEVICE], play->hidden_ns[ENGINE_TO_HOST]));
    forecast->changes[i].speedup = speedup_from(window_ns, end_ns[UNTRACED] - end_ns[i]);
  }
  forecast->tangled = results->devices.count > 1 || results->range ||
                      (double)play->host.crossings > TANGLED_CALLS * (double)play->host.calls;
}

bool forecast_run(struct reader *reader, struct results *results, struct forecast *forecast,
                  struct error *error) {
  const struct tables *tables = results->tables;
  struct play *play = calloc(1, sizeof *play);
  bool *uses_device = calloc(tables->of[TABLE_PROCESSES].count + 1, sizeof *uses_device);
  bool done = (play && uses_device) || FAIL_MEMORY(error);
  if (done) {
    for (size_t id = 0; id < tables->of[TABLE_STREAMS].count; id++) {
      const struct stream *stream = tables_row(tables, TABLE_STREAMS, (int64_t)id);
      uses_device[stream->process] |= stream->device == results->busiest_device;
    }
    play->results = results;
    play->forecast = forecast;
    play->share = 1;
    play->uses_device = uses_device;
    play->host = (struct host){forecast, &play->finished};
    done = timeline_scan(reader, results, SEE_KERNELS | SEE_COPIES_AND_CALLS, visit, play, error) ||
           play->over;
    conclude(play, results);
  }
  free(uses_device);
  free(play);
  return done;
}
