// A GPU operation starts once it has been launched and its predecessors are done. Those are the
// previous one in its stream, the previous one on its engine, and any that it was seen to wait for.
// Of the launch and the predecessors, whichever came last in the trace keeps its measured delay,
// and the other is given a usual one.
#include "analyzer/advice/simulate_gpu.h"

#include "analyzer/advice/simulate_host.h"

#include <stdlib.h>
#include <string.h>

// The usual delays: from a launch call to its kernel, between two queued kernels, and between two
// nodes of a graph. An operation that starts within TRIGGER_NS of another's end may have waited for
// it.
enum { USUAL_LAG_NS = 3000, USUAL_GAP_NS = 1500, GRAPH_GAP_NS = 100, TRIGGER_NS = 20000 };
enum { KEPT_QUEUED = 4096, KEPT_STREAMS = 64, MAX_RUNNING = 32 };
// If more than this share of calls overlap others, one host clock is only an approximation.
#define CROSSING_CALLS 0.05
// After this many kernels and steps, the simulation may stop if it is this close to the whole.
enum { ENOUGH_KERNELS = 1 << 16, ENOUGH_STEPS = 200 };
#define LIKE_THE_WHOLE 0.005
// In a phase of this many steps, what is simulated stands for all of the phase.
enum { MANY_STEPS = 5 };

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
  double share;                  // of the primary interval, that was simulated
  const struct segment *segment; // of the latest operation
  const struct segment *stop;    // the first that is not simulated
  // The simulated time of each change, in each phase, up to the latest change of place.
  double elapsed_ns[MAX_PHASES][MAX_CHANGES], place_began_ns[MAX_CHANGES];
  int64_t kernels;
  int64_t paused_ns, paused_until_ns, queued_serial, started_serial;
  struct moment finished, engines[ENGINE_COUNT];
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

// Returns the host's clock just after it launched the operation, or nullptr if that was not
// simulated.
static const struct moment *launch_of(struct simulator *sim, const struct event *operation) {
  if (!operation->launch) return nullptr;
  int64_t serial = operation->launch->serial;
  const struct tagged *queued = &sim->queued[serial % KEPT_QUEUED];
  if (sim->host.in_call && sim->host.call.serial == serial && queued->tag != serial) {
    host_reach_operation(&sim->host, operation, own_time(sim, operation->start_ns));
    note_queued(sim);
  }
  return queued->tag == serial ? &queued->moment : nullptr;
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

static void begin(struct simulator *sim, const struct event *first) {
  struct moment zero = {first->start_ns, own_time(sim, first->start_ns)};
  sim->segment = first->segment;
  sim->host.now = sim->finished = zero;
  for (enum engine engine = 0; engine < ENGINE_COUNT; engine++) sim->engines[engine] = zero;
  sim->host.running = true;
}

static bool agrees(double simulated, double whole) {
  return fabs(simulated - whole) <= LIKE_THE_WHOLE * whole;
}

// A long loop need not be simulated to its end, once the part so far has the pace of the whole and
// keeps the GPU as busy. A rare event that this part lacks then weighs too little to matter.
static bool stands_for_all(struct simulator *sim, const struct moment *start) {
  const struct results *results = sim->results;
  if (++sim->kernels % ENOUGH_KERNELS || results->range || results->plan.phase_count != 1)
    return false;
  double share = (double)sim->kernels / (double)results->time.phases[0].device_launches,
         kernel_ns = 0;
  for (const struct kernel *kernel = results->kernels.items;
       kernel < results->kernels.items + results->kernels.all_count; kernel++)
    if (kernel->config->device == results->plan.device && !kernel->function->communicates)
      kernel_ns += (double)kernel->stats->primary.total_ns;
  double so_far_ns =
      sim->elapsed_ns[0][AS_TRACED] + start->at_ns[AS_TRACED] - sim->place_began_ns[AS_TRACED];
  bool stands = share * (double)results->plan.steps >= ENOUGH_STEPS &&
                agrees(sim->simulation->kernels.total_ns, share * kernel_ns) &&
                agrees(so_far_ns, share * own_ns(primary_interval(results)));
  if (stands) sim->share = share;
  return stands;
}

// Ends the current place at `end_ns`, which lies in the gap before the moment `next`.
static void leave_place(struct simulator *sim, int64_t end_ns, const struct moment *next) {
  const struct moment *last = &sim->finished;
  double before =
      end_ns < next->seen_ns && last->seen_ns < next->seen_ns
          ? clamp_share((double)(end_ns - last->seen_ns) / (double)(next->seen_ns - last->seen_ns))
          : 1;
  bool counts = is_primary(&sim->results->plan, sim->segment);
  for (size_t i = 0; i < sim->simulation->count; i++) {
    double at_ns = next->at_ns[i] - (1 - before) * fmax(next->at_ns[i] - last->at_ns[i], 0);
    if (counts)
      sim->elapsed_ns[sim->segment->steps ? sim->segment->place : 0][i] +=
          at_ns - sim->place_began_ns[i];
    sim->place_began_ns[i] = at_ns;
  }
}

static void add_operation(struct simulator *sim, const struct event *operation) {
  const struct phase_plan *plan = &sim->results->plan;
  if (operation->launch) sim->started_serial = MAX(sim->started_serial, operation->launch->serial);
  if (!sim->host.running && !is_primary(plan, operation->segment)) return;
  if (!sim->host.running) begin(sim, operation);
  if (sim->running_count == MAX_RUNNING) finish_operations(sim, INT64_MAX);
  struct tagged *running = &sim->running[sim->running_count];
  struct moment *moment = &running->moment;
  running->tag = engine_of(operation);
  find_start(sim, operation, moment);
  if (operation->segment >= sim->stop ||
      (operation->kind == EVENT_KERNEL && operation->inside && stands_for_all(sim, moment))) {
    leave_place(sim, operation->segment->steps ? operation->start_ns : sim->segment->end_ns,
                moment);
    sim->over = true;
    return;
  }
  if (operation->segment->place != sim->segment->place)
    leave_place(sim, sim->segment->end_ns, moment);
  sim->segment = operation->segment;
  sim->running_count++;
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

static bool visit(void *context, const struct event *recorded, struct error *) {
  struct simulator *sim = context;
  struct host *host = &sim->host;
  if (recorded->kind == EVENT_HOST_SAMPLE && sim->uses_device[recorded->process])
    host_see_sample(host, recorded);
  if (recorded->kind >= EVENT_RANGE || !sim->uses_device[recorded->process]) return true;
  // Changes apply only within the primary interval, and a kernel that waits starts when it can
  // work.
  const struct event *event = recorded;
  struct event adjusted;
  bool primary = is_primary(&sim->results->plan, event->segment);
  if (!primary || (event->kind == EVENT_KERNEL && event->work_start_ns != event->start_ns)) {
    adjusted = *recorded;
    adjusted.inside &= primary;
    if (adjusted.kind == EVENT_KERNEL) adjusted.start_ns = adjusted.work_start_ns;
    event = &adjusted;
  }
  if (host->in_call && host->call.end_ns <= event->start_ns) end_call(sim, host->call.end_ns);
  finish_operations(sim, event->start_ns);
  if (event->kind == EVENT_PAUSE) {
    sim->paused_ns += overlap_ns(event->start_ns, event->end_ns, sim->paused_until_ns, INT64_MAX);
    sim->paused_until_ns = MAX(sim->paused_until_ns, event->end_ns);
  } else if (event->kind != EVENT_CALL) {
    if (event->device == sim->results->plan.device) add_operation(sim, event);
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

// Adds one phase's simulated times to the totals, and notes the changes that speed it up. With few
// steps, the time that was not simulated, such as the start of the first step, stays as it is.
static void add_phase(struct simulator *sim, size_t place, double untraced_ns[MAX_CHANGES]) {
  const struct results *results = sim->results;
  struct simulation *simulation = sim->simulation;
  const double *elapsed_ns = sim->elapsed_ns[place];
  bool has_phases = results->plan.phase_count,
       stands = has_phases && !results->range && results->plan.phases[place].steps >= MANY_STEPS;
  double whole_ns =
      own_ns(has_phases ? &results->time.phases[place].job : primary_interval(results));
  double scale = elapsed_ns[AS_TRACED] > 0 && (stands || whole_ns < elapsed_ns[AS_TRACED])
                     ? whole_ns / elapsed_ns[AS_TRACED]
                     : 1;
  double tracing_ns = fmax((elapsed_ns[AS_TRACED] - elapsed_ns[UNTRACED]) * scale, 0);
  simulation->tracing_ns += tracing_ns;
  for (size_t i = 0; i < simulation->count; i++) {
    double saved_ns = (stands ? scale : 1) * (elapsed_ns[UNTRACED] - elapsed_ns[i]);
    untraced_ns[i] += whole_ns - tracing_ns - saved_ns;
    if (has_phases && saved_ns >= WORTH_SAVING * (whole_ns - tracing_ns))
      simulation->changes[i].phases |= 1U << place;
  }
}

static void conclude(struct simulator *sim) {
  const struct results *results = sim->results;
  struct simulation *simulation = sim->simulation;
  if (!sim->over && sim->host.running) {
    finish_operations(sim, INT64_MAX);
    struct moment end = sim->finished;
    for (enum engine engine = 0; engine < ENGINE_COUNT; engine++)
      keep_later(sim, &end, &sim->engines[engine]);
    leave_place(sim, INT64_MAX, &end);
  }
  scale_up(&simulation->kernels, sim->share);
  scale_up(&simulation->to_device, sim->share);
  scale_up(&simulation->to_host, sim->share);
  scale_up(&simulation->pageable, sim->share);
  for (enum activity activity = 0; activity < ACTIVITY_COUNT; activity++)
    scale_up(&simulation->host[activity], sim->share);
  double untraced_ns[MAX_CHANGES] = {};
  for (size_t place = 0; place < MAX(results->plan.phase_count, 1); place++)
    add_phase(sim, place, untraced_ns);
  // A copy engine can hide no more than it has time for.
  double busiest_engine_ns =
      fmax(sim->hidden_ns[ENGINE_TO_DEVICE], sim->hidden_ns[ENGINE_TO_HOST]) / sim->share;
  double unsimulated_ns =
      results->plan.phase_count ? 0 : untraced_ns[UNTRACED] - sim->elapsed_ns[0][UNTRACED];
  for (size_t i = FIRST_CHANGE; i < simulation->count; i++) {
    if (simulation->changes[i].copies == COPIES_HIDDEN)
      untraced_ns[i] = fmax(untraced_ns[i], unsimulated_ns + busiest_engine_ns);
    simulation->changes[i].speedup =
        speedup_from(untraced_ns[UNTRACED], untraced_ns[UNTRACED] - untraced_ns[i]);
  }
  simulation->approximate = results->catalog.gpus.count > 1 || results->range ||
                            (double)sim->host.crossings > CROSSING_CALLS * (double)sim->host.calls;
}

// Returns the first segment before which each phase has shown the pace and the kernel time that it
// has in all, or nullptr.
static const struct segment *end_of_typical_part(const struct results *results) {
  const struct phase_plan *plan = &results->plan;
  struct {
    double steps, own_ns, kernel_ns;
  } seen[MAX_PHASES] = {};
  unsigned typical = 0;
  int64_t kernels = 0;
  for (size_t i = 0; i < plan->segments.count; i++) {
    const struct segment *segment = &plan->segments.items[i];
    if (!segment->steps) continue;
    if (kernels >= ENOUGH_KERNELS && typical == (1U << plan->phase_count) - 1) return segment;
    kernels += results->time.segments[i].device_launches;
    const struct phase_time *whole = &results->time.phases[segment->place];
    typeof(*seen) *part = &seen[segment->place];
    part->steps += (double)segment->steps, part->own_ns += results->time.segments[i].own_ns;
    part->kernel_ns += results->time.segments[i].kernel_ns;
    double share = part->steps / (double)plan->phases[segment->place].steps;
    bool is_typical = part->steps >= MANY_STEPS &&
                      agrees(part->own_ns, share * own_ns(&whole->job)) &&
                      agrees(part->kernel_ns, share * whole->kernel_ns);
    typical = (typical & ~(1U << segment->place)) | (unsigned)is_typical << segment->place;
  }
  return nullptr;
}

// The last step has no gap after it. So where a phase has steps to spare, the simulation stops at
// the start of that step, and covers a whole number of periods.
static void choose_stop(struct simulator *sim) {
  const struct phase_plan *plan = &sim->results->plan;
  sim->stop = plan->segments.items + plan->segments.count;
  sim->share = 1;
  if (!plan->phase_count) return;
  const struct segment *early = sim->simulation->is_brief && !sim->results->range
                                    ? end_of_typical_part(sim->results)
                                    : nullptr;
  if (early) {
    sim->stop = early;
    return;
  }
  while (!sim->stop[-1].steps) sim->stop--;
  if (sim->results->range ||
      plan->phases[sim->stop[-1].place].steps < MANY_STEPS * sim->stop[-1].steps)
    return;
  sim->stop--;
  sim->share -= (double)sim->stop->steps / (double)plan->steps;
}

bool simulate(const struct timeline *timeline, const struct results *results,
              struct simulation *simulation, struct error *error) {
  struct simulator *sim = calloc(1, sizeof *sim);
  bool *uses_device = catalog_processes_of(&results->catalog, results->plan.device);
  bool done = (sim && uses_device) || FAIL_MEMORY(error);
  if (done) {
    sim->results = results;
    sim->simulation = simulation;
    sim->uses_device = uses_device;
    sim->host = (struct host){simulation, &sim->finished,
                              chip_assumptions(device_of(results, results->plan.device)), results};
    choose_stop(sim);
    done = events_scan(timeline, SEE_KERNELS | SEE_COPIES | SEE_CALLS | SEE_HOST_SAMPLES, visit,
                       sim, nullptr, error) ||
           sim->over;
    conclude(sim);
  }
  free(uses_device);
  free(sim);
  return done;
}
