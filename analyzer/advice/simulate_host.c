// Each stretch of the host's time is given an activity, and perhaps a GPU operation that it waited
// for.
#include "analyzer/advice/simulate_host.h"

#include "schema/frames.h"

#include <math.h>

// A gap between calls up to MOMENT_NS is not work, and a copy up to FEW_VALUES_BYTES is a sync.
enum { MOMENT_NS = 5000, FEW_VALUES_BYTES = 4096 };
// Calls such as cuEventQuery are not traced, so a long gap that ends just as the GPU finishes is
// assumed to be polling.
enum { POLLING_NS = 200000, POLLING_LATENCY_NS = 30000 };
#define POLLING_LATENCY 0.05 // of the gap
// A thread that sleeps until the GPU is done, as JAX's does, takes up to this long to wake up and
// read its result.
enum { WAKING_NS = 1000000 };
// A sample stands for about this much more time than lies between its first look and its last.
#define SAMPLING_INTERVAL_NS 2e6
// A launch that takes this many times the usual, while others are queued, has found the queue full.
#define BLOCKED_LAUNCH 2.0

// A stretch takes `busy_ns` of the host's own time, and ends no sooner than `after_ns` after the
// operation that it waits for.
struct stretch {
  enum activity activity;
  double busy_ns, after_ns;
  const struct moment *awaited;
  double traced_ns; // the part of `busy_ns` that tracing added
};

// On a faster host tracing costs less, and it is never most of a plain call. It also makes a graph
// launch take longer for each node, which an untraced one does not.
static double tracing_cost_in_call(const struct host *host, double call_ns, bool is_graph) {
  return fmax(fmin(host->costs->traced_call_ns, call_ns * 2 / 3),
              is_graph ? call_ns - host->costs->graph_call_ns : 0);
}

static void pass(struct host *host, int64_t to_ns, int64_t own_ns, struct stretch stretch) {
  struct simulation *simulation = host->simulation;
  if (host->running && host->inside)
    simulation->host[stretch.activity].total_ns += (double)(own_ns - host->now.own_ns);
  for (size_t i = 0; host->running && i < simulation->count; i++) {
    const struct change *change = &simulation->changes[host->inside ? i : 0];
    double kept = !(change->drops >> stretch.activity & 1), *at_ns = &host->now.at_ns[i];
    *at_ns += kept * (stretch.busy_ns - (i == AS_TRACED ? 0 : stretch.traced_ns));
    if (stretch.awaited && !(change->frees >> stretch.activity & 1))
      *at_ns = MAX(*at_ns, stretch.awaited->at_ns[i] + kept * stretch.after_ns);
  }
  host->now.seen_ns = to_ns;
  host->now.own_ns = own_ns;
}

// What is left of a wait once its operation is done is the call's own time.
static struct stretch waiting(const struct host *host, enum activity activity,
                              const struct moment *awaited, int64_t own_ns) {
  double after_ns = (double)(own_ns - MAX(awaited->own_ns, host->now.own_ns));
  return (struct stretch){activity, fmax(after_ns, 0), after_ns, awaited};
}

bool host_matters(struct host *host, const struct event *call) {
  struct launching_thread *known = &host->threads[call->call->thread % KNOWN_THREADS];
  if (call->launch) *known = (struct launching_thread){call->process, call->call->thread};
  return known->process == call->process && known->thread == call->call->thread;
}

void host_see_sample(struct host *host, const struct event *sample) {
  unsigned within = host->results->sites.sites.items[sample->site].within;
  enum activity activity = within & WITHIN_MANAGING_WORKERS ? HOST_MANAGING_WORKERS
                           : within & WITHIN_LOADING_BATCH  ? HOST_LOADING_BATCH
                           : within & WITHIN_AWAITING_BATCH ? HOST_AWAITING_BATCH
                           : within & WITHIN_COMPILING      ? HOST_COMPILING
                                                            : HOST_WORK;
  host->sampled_ns[activity] += (double)(sample->end_ns - sample->start_ns) + SAMPLING_INTERVAL_NS;
}

// Shares a gap among the kinds of work that the samples saw in it.
static void pass_work(struct host *host, int64_t to_ns, int64_t own_ns) {
  double all_ns = 0, gap_ns = (double)(own_ns - host->now.own_ns), left_ns = gap_ns;
  for (enum activity activity = 0; activity < HOST_CAPTURING; activity++)
    all_ns += host->sampled_ns[activity];
  for (enum activity activity = HOST_WORK + 1; activity < HOST_CAPTURING; activity++) {
    if (!(host->sampled_ns[activity] > 0)) continue;
    double part_ns = gap_ns * host->sampled_ns[activity] / all_ns;
    pass(host, host->now.seen_ns, host->now.own_ns + (int64_t)part_ns,
         (struct stretch){activity, part_ns});
    left_ns -= part_ns;
  }
  pass(host, to_ns, own_ns, (struct stretch){HOST_WORK, left_ns});
}

static bool is_named(const struct host *host, const struct event *call, const char *part) {
  return strstr(tables_string(host->results->tables, call->call->name), part);
}

// Returns whether the host slept until it could read a result.
static bool pass_gap(struct host *host, const struct event *call, int64_t own_ns,
                     enum activity activity) {
  int64_t gap_ns = own_ns - host->now.own_ns, late_ns = own_ns - host->finished->own_ns;
  bool ends_with_gpu = gap_ns >= POLLING_NS && late_ns <= WAKING_NS &&
                       (double)late_ns <= POLLING_LATENCY * (double)gap_ns && !host->gpu_busy,
       slept = ends_with_gpu && call->call->role == CALL_COPY && is_named(host, call, "DtoH"),
       polled = ends_with_gpu && late_ns <= POLLING_LATENCY_NS;
  if (slept || polled || host->now.seen_ns < host->blocked_until_ns)
    pass(host, call->start_ns, own_ns,
         waiting(host, slept ? HOST_SYNC : HOST_BLOCKED, host->finished, own_ns));
  else if (activity == HOST_WORK && gap_ns > MOMENT_NS)
    pass_work(host, call->start_ns, own_ns);
  else
    pass(host, call->start_ns, own_ns,
         (struct stretch){activity == HOST_WORK ? HOST_BETWEEN : activity, (double)gap_ns});
  memset(host->sampled_ns, 0, sizeof host->sampled_ns);
  return slept;
}

// Takes the call if it begins a capture, is in one, or makes the graph ready just after one.
static bool begin_capturing_call(struct host *host, const struct event *call, int64_t own_ns) {
  bool is_other = call->call->role == CALL_OTHER,
       begins = is_other && is_named(host, call, "BeginCapture"),
       readies = host->after_capture && (is_other || call->call->role == CALL_LOAD) &&
                 is_named(host, call, "Graph");
  if (!host->in_capture && !begins && !readies) return host->after_capture = false;
  pass_gap(host, call, own_ns, host->after_capture ? HOST_CAPTURING : HOST_WORK);
  host->call = (struct call){call->end_ns, .activity = HOST_CAPTURING, .begins_capture = begins};
  host->in_capture =
      begins || (host->in_capture && !(is_other && is_named(host, call, "EndCapture")));
  host->after_launch = false;
  return host->after_capture = true;
}

// Creating a context counts as loading in the breakdown, but no change can save it.
void host_begin_call(struct host *host, const struct event *call, int64_t own_ns) {
  static const enum activity activities[PART_COUNT] = {[PART_IDLE_LOAD] = HOST_LOAD,
                                                       [PART_IDLE_ALLOCATE] = HOST_ALLOCATE,
                                                       [PART_IDLE_LAUNCH] = HOST_CALL,
                                                       [PART_IDLE_SYNC] = HOST_SYNC,
                                                       [PART_IDLE_HOST] = HOST_CALL};
  host->inside = call->inside;
  host->in_call = true;
  host->calls += host->running;
  if (begin_capturing_call(host, call, own_ns)) return;
  bool launches = call->part == PART_IDLE_LAUNCH || call->call->role == CALL_LAUNCH;
  bool is_graph = call->launch && call->launch->is_graph;
  bool in_run =
      launches && !is_graph && host->after_launch && own_ns - host->now.own_ns <= DISPATCH_NS;
  bool slept = pass_gap(host, call, own_ns, in_run ? HOST_DISPATCH : HOST_WORK);
  host->call = (struct call){call->end_ns, call->launch ? call->launch->serial : 0,
                             call->call->role == CALL_CONTEXT ? HOST_CALL : activities[call->part],
                             launches, is_graph};
  if (host->call.activity == HOST_CALL && in_run) host->call.activity = HOST_DISPATCH;
  if (host->call.activity == HOST_SYNC && call->launch) host->call.activity = HOST_COPY;
  host->call.ends_sleep = slept;
  host->after_launch = launches;
}

// A launch that waited costs the host only what launches usually do.
static struct stretch launching(struct host *host, double length_ns, int64_t queued) {
  double *usual_ns = &host->usual_launch_ns[host->call.is_graph];
  struct stretch stretch = {host->call.activity, length_ns};
  if (queued > 1 && *usual_ns > 0 && length_ns > BLOCKED_LAUNCH * *usual_ns &&
      host->finished->seen_ns > host->now.seen_ns)
    stretch = (struct stretch){host->call.is_graph ? HOST_CALL : HOST_DISPATCH, *usual_ns, 0,
                               host->finished};
  else if (host->call.activity != HOST_LOAD)
    *usual_ns += *usual_ns == 0 ? length_ns
                                : (fmin(length_ns, BLOCKED_LAUNCH * *usual_ns) - *usual_ns) /
                                      (length_ns < *usual_ns ? 2 : 16);
  return stretch;
}

void host_end_call(struct host *host, int64_t at_ns, int64_t own_ns, int64_t queued) {
  struct call *call = &host->call;
  double length_ns = (double)(own_ns - host->now.own_ns);
  struct stretch stretch = {call->activity, length_ns};
  // Freeing memory and loading a module wait for the GPU, but allocating does not.
  bool drained = host->finished->seen_ns > host->now.seen_ns && !host->gpu_busy && !queued;
  if (call->awaits)
    stretch = waiting(host, call->activity, &host->awaited, own_ns);
  else if (call->launches)
    stretch = launching(host, length_ns, queued);
  else if (call->activity == HOST_SYNC ||
           (drained && call->activity != HOST_CALL && call->activity != HOST_CAPTURING) ||
           (call->activity == HOST_COPY && host->finished->seen_ns > host->now.seen_ns))
    stretch = waiting(host, call->activity, host->finished, own_ns);
  if (call->serial) stretch.traced_ns = tracing_cost_in_call(host, stretch.busy_ns, call->is_graph);
  pass(host, at_ns, own_ns, stretch);
  // PyTorch reads a value with a copy and then a sync, and the two are one sync to its user.
  bool repeats_sync = stretch.activity == HOST_SYNC && !call->serial && host->after_read;
  host->after_read = stretch.activity == HOST_SYNC && call->serial;
  if (host->running && host->inside && !repeats_sync &&
      (stretch.activity != HOST_CAPTURING || call->begins_capture))
    host->simulation->host[stretch.activity].count++;
  if (host->running && host->inside && call->ends_sleep && stretch.activity != HOST_SYNC)
    host->simulation->host[HOST_SYNC].count++;
  if (at_ns < call->end_ns) {
    host->crossings += host->running;
    if (!call->launches) host->blocked_until_ns = MAX(host->blocked_until_ns, call->end_ns);
  }
  host->in_call = false;
}

void host_reach_operation(struct host *host, const struct event *operation, int64_t own_ns) {
  struct call *call = &host->call;
  struct stretch stretch = {call->activity, (double)(own_ns - host->now.own_ns)};
  if (operation->kind == EVENT_COPY &&
      (call->activity == HOST_COPY || (operation->copy->to_memory == MEMORY_PAGEABLE))) {
    const struct copy_record *copy = operation->copy;
    call->activity = copy->direction == COPY_TO_HOST && copy->bytes <= FEW_VALUES_BYTES ? HOST_SYNC
                     : is_pageable(copy) && copy->bytes > SMALL_COPY_BYTES ? HOST_STAGING
                                                                           : HOST_COPY;
    call->launches = host->after_launch = false;
    call->awaits = true;
    stretch = waiting(host, call->activity, host->finished, own_ns);
  }
  if (call->is_graph) stretch.traced_ns = tracing_cost_in_call(host, stretch.busy_ns, true);
  pass(host, operation->start_ns, own_ns, stretch);
}
