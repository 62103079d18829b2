// An operation starts once it is launched and those before it are done: those of its stream, those
// that use the same engine, and one that it was seen to wait for. Whichever came last in the trace
// keeps its measured delay, and the other is given a usual one.
#include "analyzer/advice/simulate_gpu.h"

#include "analyzer/advice/simulate_host.h"

#include <stdlib.h>
#include <string.h>

enum { USUAL_LAG_NS = 3000, USUAL_GAP_NS = 1500, GRAPH_GAP_NS = 100, TRIGGER_NS = 20000 };
enum { KEPT_QUEUED = 4096, KEPT_STREAMS = 64, MAX_RUNNING = 32 };
#define CROSSING_CALLS 0.05
enum { ENOUGH_KERNELS = 1 << 16, ENOUGH_STEPS = 200 };
#define LIKE_THE_WHOLE 0.005

enum engine { ENGINE_SMS, ENGINE_COMMUNICATION, ENGINE_TO_DEVICE, ENGINE_TO_HOST, ENGINE_COUNT };

struct tagged {
  int64_t tag;
  struct moment moment;
};

struct simulator {
  const struct results *results;
  struct simulation *simulation;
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

static int64_t own_time(const struct simulator *sim, int64_t at_ns) {
  return MAX(at_ns, sim->paused_until_ns) - sim->paused_ns;
}

static void keep_later(const struct simulator *sim, struct moment *moment,
                       const struct moment *other) {
  moment->seen_ns = MAX(moment->seen_ns, other->seen_ns);
  moment->own_ns = MAX(moment->own_ns, other->own_ns);
  for (size_t i = 0; i < sim->simulation->count; i++)
    moment->at_ns[i] = MAX(moment->at_ns[i], other->at_ns[i]);
}

static void finish_operations(struct simulator *sim, int64_t until_ns) {
  for (size_t i = sim->running_count; i--;) {
    struct tagged *done = &sim->running[i];
    if (done->moment.seen_ns > until_ns) continue;
    done->moment.own_ns = own_time(sim, done->moment.seen_ns);
    keep_later(sim, &sim->engines[done->tag], &done->moment);
    if (done->moment.seen_ns >= sim->finished.seen_ns) sim->finished = done->moment;
    if (i < --sim->running_count) *done = sim->running[sim->running_count];
  }
  sim->host.gpu_busy = sim->running_count;
}

static void note_queued(struct simulator *sim) {
  struct tagged *queued = &sim->queued[sim->host.call.serial % KEPT_QUEUED];
  if (!sim->host.call.serial || queued->tag == sim->host.call.serial || !sim->host.running) return;
  queued->tag = sim->host.call.serial;
  queued->moment = sim->host.now;
}

static void end_call(struct simulator *sim, int64_t at_ns) {
  finish_operations(sim, at_ns);
  host_end_call(&sim->host, at_ns, own_time(sim, at_ns),
                MAX(sim->queued_serial - sim->started_serial, 0));
  note_queued(sim);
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

static void count_operation(struct simulator *sim, const struct event *operation) {
  struct simulation *simulation = sim->simulation;
  enum engine engine = engine_of(operation);
  if (operation->part == PART_KERNELS) add_to(&simulation->kernels, operation);
  if (engine < ENGINE_TO_DEVICE) return;
  add_to(engine == ENGINE_TO_DEVICE ? &simulation->to_device : &simulation->to_host, operation);
  if (is_pageable(operation->copy) && operation->copy->bytes > SMALL_COPY_BYTES)
    add_to(&simulation->pageable, operation);
  if (can_be_hidden(operation))
    sim->hidden_ns[engine] += (double)(operation->end_ns - operation->start_ns);
}

// The host's clock when it had launched the operation, or NULL if that was before the window.
static const struct moment *launch_of(struct simulator *sim, const struct event *operation) {
  if (!operation->launch) return NULL;
  int64_t serial = operation->launch->serial;
  const struct tagged *queued = &sim->queued[serial % KEPT_QUEUED];
  if (sim->host.in_call && sim->host.call.serial == serial && queued->tag != serial) {
    host_reach_operation(&sim->host, operation, own_time(sim, operation->start_ns));
    note_queued(sim);
  }
  return queued->tag == serial ? &queued->moment : NULL;
}

static void find_start(struct simulator *sim, const struct event *operation, struct moment *start) {
  const struct moment *launch = launch_of(sim, operation);
  const struct tagged *stream = &sim->streams[operation->stream % KEPT_STREAMS];
  *start = sim->engines[engine_of(operation)];
  if (stream->tag == operation->stream && stream->moment.seen_ns <= operation->start_ns)
    keep_later(sim, start, &stream->moment);
  int64_t own_ns = own_time(sim, operation->start_ns);
  if (start->seen_ns == sim->finished.seen_ns)
    start->own_ns = sim->finished.own_ns;
  else if (own_ns - sim->finished.own_ns <= TRIGGER_NS &&
           (!launch || launch->own_ns + USUAL_LAG_NS <= sim->finished.own_ns))
    keep_later(sim, start, &sim->finished);
  double gap_ns = (double)(own_ns - start->own_ns),
         lag_ns = launch ? (double)(own_ns - launch->own_ns) : 0;
  if (launch && lag_ns - USUAL_LAG_NS < gap_ns)
    gap_ns = fmin(gap_ns, USUAL_GAP_NS);
  else
    lag_ns = fmin(lag_ns, USUAL_LAG_NS);
  bool is_node = operation->launch && operation->launch->is_graph;
  double traced_ns =
      fmin(is_node ? sim->host.costs->traced_node_ns : sim->host.costs->traced_gap_ns,
           gap_ns + (double)(operation->end_ns - operation->start_ns) / 2);
  for (size_t i = 0; i < sim->simulation->count; i++) {
    const struct change *change = &sim->simulation->changes[operation->inside ? i : 0];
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

static void begin(struct simulator *sim, int64_t at_ns) {
  struct moment zero = {at_ns, own_time(sim, at_ns)};
  sim->host.now = sim->finished = sim->end = zero;
  for (enum engine engine = 0; engine < ENGINE_COUNT; engine++) sim->engines[engine] = zero;
  sim->host.running = true;
}

static bool agrees(double played, double whole) {
  return fabs(played - whole) <= LIKE_THE_WHOLE * whole;
}

// A long steady state need not be played to its end, once the part played has the pace of the whole
// and keeps the GPU as busy. A rare event that the part lacks then weighs too little to matter.
static bool stands_for_all(struct simulator *sim, const struct moment *start) {
  const struct results *results = sim->results;
  const struct steady_state *steady = &results->steady;
  if (++sim->kernels % ENOUGH_KERNELS || results->range || !steady->steps) return false;
  double share = (double)sim->kernels / ((double)steady->steps * steady->launches_per_step),
         kernel_ns = 0;
  for (size_t i = 0; i < results->kernels.count; i++) {
    const struct kernel *listed = &results->kernels.items[i];
    if (listed->config->device == results->steady.device && !listed->function->communicates)
      kernel_ns += (double)listed->stats->primary.total_ns;
  }
  bool stands =
      share * (double)steady->steps >= ENOUGH_STEPS &&
      agrees(sim->simulation->kernels.total_ns, share * kernel_ns) &&
      agrees(start->at_ns[AS_TRACED], share * own_ns(&results->time.job[INTERVAL_STEADY]));
  if (stands) sim->share = share;
  return stands;
}

static void add_operation(struct simulator *sim, const struct event *operation) {
  const struct steady_state *steady = &sim->results->steady;
  if (operation->launch) sim->started_serial = MAX(sim->started_serial, operation->launch->serial);
  if (!sim->host.running && operation->start_ns < steady->from_ns) return;
  if (!sim->host.running) begin(sim, operation->start_ns);
  if (sim->running_count == MAX_RUNNING) finish_operations(sim, INT64_MAX);
  struct tagged *running = &sim->running[sim->running_count++];
  struct moment *moment = &running->moment;
  running->tag = engine_of(operation);
  find_start(sim, operation, moment);
  if (operation->kind == EVENT_KERNEL &&
      ((steady->steps && operation->start_ns >= steady->to_ns) || stands_for_all(sim, moment))) {
    sim->end = *moment;
    sim->over = true;
    return;
  }
  for (size_t i = 0; i < sim->simulation->count; i++)
    moment->at_ns[i] +=
        duration_after(&sim->simulation->changes[operation->inside ? i : 0], operation);
  moment->seen_ns = operation->end_ns;
  moment->own_ns += operation->end_ns - operation->start_ns;
  sim->streams[operation->stream % KEPT_STREAMS] = (struct tagged){operation->stream, *moment};
  if (sim->host.in_call && sim->host.call.awaits && operation->launch &&
      operation->launch->serial == sim->host.call.serial)
    sim->host.awaited = *moment;
  if (operation->inside) count_operation(sim, operation);
}

static bool visit(void *context, const struct event *event, struct error *error) {
  (void)error;
  struct simulator *sim = context;
  struct host *host = &sim->host;
  if (event->kind >= EVENT_RANGE || !sim->uses_device[event->process]) return true;
  if (host->in_call && host->call.end_ns <= event->start_ns) end_call(sim, host->call.end_ns);
  finish_operations(sim, event->start_ns);
  if (event->kind == EVENT_PAUSE) {
    sim->paused_ns += overlap_ns(event->start_ns, event->end_ns, sim->paused_until_ns, INT64_MAX);
    sim->paused_until_ns = MAX(sim->paused_until_ns, event->end_ns);
  } else if (event->kind != EVENT_CALL) {
    if (event->device == sim->results->steady.device) add_operation(sim, event);
  } else if (host_matters(host, event)) {
    if (host->in_call) end_call(sim, event->start_ns);
    if (event->launch) sim->queued_serial = event->launch->serial;
    host_begin_call(host, event, own_time(sim, event->start_ns));
  }
  return !sim->over;
}

static void scale_up(struct tally *tally, double share) {
  *tally =
      (struct tally){round(tally->count / share), tally->total_ns / share, tally->bytes / share};
}

// Time of the window that the play did not cover, such as start-up, stays as it is.
static void conclude(struct simulator *sim) {
  const struct results *results = sim->results;
  struct simulation *simulation = sim->simulation;
  if (!sim->over) finish_operations(sim, INT64_MAX);
  for (enum engine engine = 0; engine < ENGINE_COUNT; engine++)
    keep_later(sim, &sim->end, &sim->engines[engine]);
  scale_up(&simulation->kernels, sim->share);
  scale_up(&simulation->to_device, sim->share);
  scale_up(&simulation->to_host, sim->share);
  scale_up(&simulation->pageable, sim->share);
  for (enum activity activity = 0; activity < ACTIVITY_COUNT; activity++)
    scale_up(&simulation->host[activity], sim->share);
  double *end_ns = sim->end.at_ns, interval_ns = own_ns(primary_interval(results));
  bool played_whole = results->steady.steps && !results->range;
  double scale =
      played_whole || interval_ns < end_ns[AS_TRACED] ? interval_ns / end_ns[AS_TRACED] : 1;
  simulation->tracing_ns = fmax((end_ns[AS_TRACED] - end_ns[UNTRACED]) * scale, 0);
  interval_ns = played_whole ? end_ns[UNTRACED] : interval_ns - simulation->tracing_ns;
  for (size_t i = FIRST_CHANGE; i < simulation->count; i++) {
    if (simulation->changes[i].copies == COPIES_HIDDEN)
      end_ns[i] =
          fmax(end_ns[i], fmax(sim->hidden_ns[ENGINE_TO_DEVICE], sim->hidden_ns[ENGINE_TO_HOST]));
    simulation->changes[i].speedup = speedup_from(interval_ns, end_ns[UNTRACED] - end_ns[i]);
  }
  simulation->approximate = results->catalog.gpus.count > 1 || results->range ||
                            (double)sim->host.crossings > CROSSING_CALLS * (double)sim->host.calls;
}

bool simulate(const struct timeline *timeline, const struct results *results,
              struct simulation *simulation, struct error *error) {
  const struct tables *tables = results->tables;
  struct simulator *sim = calloc(1, sizeof *sim);
  bool *uses_device = calloc(tables->of[TABLE_PROCESSES].count + 1, sizeof *uses_device);
  bool done = (sim && uses_device) || FAIL_MEMORY(error);
  if (done) {
    for (size_t id = 0; id < tables->of[TABLE_STREAMS].count; id++) {
      const struct stream *stream = tables_row(tables, TABLE_STREAMS, (int64_t)id);
      uses_device[stream->process] |= stream->device == results->steady.device;
    }
    sim->results = results;
    sim->simulation = simulation;
    sim->share = 1;
    sim->uses_device = uses_device;
    sim->host = (struct host){simulation, &sim->finished,
                              chip_assumptions(device_of(results, results->steady.device))};
    done = events_scan(timeline, SEE_KERNELS | SEE_COPIES | SEE_CALLS, visit, sim, NULL, error) ||
           sim->over;
    conclude(sim);
  }
  free(uses_device);
  free(sim);
  return done;
}
