// Kernels are gathered into blocks, each with what its launch call tells: the marked step that it
// is in, and whether the host synced before it.
#include "analyzer/phases/find_steps.h"

#include "analyzer/phases/cutter.h"
#include "analyzer/phases/marks.h"

#include <stdlib.h>

// Marks that hold less of the kernel time between the first and the last of them are not steps.
#define MARKED_SHARE 0.5
// Pauses matter only for telling warm-up from later steps.
enum { MAX_PAUSES = 1 << 12 };

// One range that marks a step.
struct marked_step {
  int64_t serial; // counts from 1, and is 0 outside all marks
  struct span span;
  int name;
};

struct gatherer {
  const struct timeline *timeline;
  struct segmentation *segmentation;
  const bool *uses_device;
  struct marks *marks; // nullptr if there are none
  struct cutter *cutter;
  struct block block;
  // The host's side.
  struct marked_step open;
  bool synced, has_calls;
  int64_t first_correlation;
  struct call_note {
    struct marked_step step;
    bool after_sync;
  } *calls; // by the serial of the launch, in a ring
  // The GPU's side.
  struct marked_step running;
  bool has_launched;
  int64_t busy_until_ns, correlation;
  size_t next_window;
  double marked_ns, unmarked_ns, unmarked_since_ns;
};

static struct marked_step step_at(const struct gatherer *gatherer, int64_t at_ns) {
  return at_ns <= gatherer->open.span.end_ns ? gatherer->open : (struct marked_step){};
}

static void note_call(struct gatherer *gatherer, const struct event *call) {
  if (!gatherer->has_calls) gatherer->first_correlation = call->call->correlation;
  gatherer->has_calls = true;
  if (call->call->role == CALL_LAUNCH) {
    gatherer->calls[call->launch->serial % KEPT_LAUNCHES] =
        (struct call_note){step_at(gatherer, call->start_ns), gatherer->synced};
    gatherer->synced = false;
  }
  gatherer->synced |= call->part == PART_IDLE_SYNC;
}

// A profiler may start while the GPU still works on what was queued before. Those kernels
// have no launch call, and a correlation id from before the first call that it recorded.
static void drop_queued_work(struct gatherer *gatherer, const struct event *kernel) {
  gatherer->has_launched = true;
  if (gatherer->segmentation->pieces.count || !gatherer->block.launches.count ||
      gatherer->correlation >= gatherer->first_correlation)
    return;
  gatherer->segmentation->queued_until_ns = MIN(gatherer->busy_until_ns, kernel->start_ns);
  gatherer->block.launches.count = 0;
  gatherer->running = (struct marked_step){};
  gatherer->marked_ns = gatherer->unmarked_ns = gatherer->unmarked_since_ns = 0;
}

// A marked step starts with its mark, unless the GPU is then still busy with the step before.
static void enter_step(struct gatherer *gatherer, struct marked_step step,
                       struct block_launch *launch) {
  if (step.serial > gatherer->running.serial || !step.serial)
    gatherer->busy_until_ns =
        MAX(gatherer->busy_until_ns, MIN(gatherer->running.span.end_ns, launch->start_ns));
  if (step.serial > gatherer->running.serial) {
    launch->start_ns = MIN(MAX(step.span.start_ns, gatherer->busy_until_ns), launch->start_ns);
    launch->starts_mark = true;
    gatherer->running = step;
  }
  if (!step.serial) {
    gatherer->unmarked_since_ns += launch->duration_ns;
    return;
  }
  launch->mark = (int16_t)gatherer->running.name;
  if (gatherer->marked_ns > 0) gatherer->unmarked_ns += gatherer->unmarked_since_ns;
  gatherer->unmarked_since_ns = 0;
  gatherer->marked_ns += launch->duration_ns;
}

static bool add_kernel(struct gatherer *gatherer, const struct event *kernel) {
  const struct catalog *catalog = gatherer->timeline->catalog;
  const struct capture *capture = gatherer->timeline->capture;
  struct block *block = &gatherer->block;
  if (kernel->call_serial && !gatherer->has_launched) drop_queued_work(gatherer, kernel);
  const struct call_note *call =
      kernel->call_serial ? &gatherer->calls[kernel->call_serial % KEPT_LAUNCHES] : nullptr;
  int64_t config = kernel->kernel->config, correlation = kernel->kernel->correlation;
  // The launch is built in place, because copying it would take half the time of this pass.
  if (!ARRAY_RESERVE(&block->launches, block->launches.count + 1)) return false;
  struct block_launch *launch = &block->launches.items[block->launches.count];
  *launch = (struct block_launch){
      kernel->start_ns,
      .duration_ns = (float)working_ns(kernel),
      .function = (uint32_t)(catalog->configs.items[config].function - catalog->functions.items),
      .config = (uint32_t)config,
      .mark = NO_MARK,
      .continues_graph = correlation && correlation == gatherer->correlation,
      .after_break = !block->launches.count && !gatherer->segmentation->pieces.count};
  launch->after_sync = call && call->after_sync && !launch->continues_graph;
  for (; gatherer->next_window < capture->windows.count &&
         capture->windows.items[gatherer->next_window].before_ns <= kernel->start_ns;
       gatherer->next_window++)
    launch->after_break = true;
  if (gatherer->marks)
    enter_step(gatherer, call ? call->step : step_at(gatherer, kernel->start_ns), launch);
  launch->idle_ns = (float)MAX(launch->start_ns - gatherer->busy_until_ns, 0);
  if (block->launches.count == BLOCK_LAUNCHES) {
    if (!cutter_cut(gatherer->cutter, block, gatherer->busy_until_ns, false)) return false;
    block->launches.items[block->launches.count] = *launch;
  }
  block->launches.count++;
  gatherer->segmentation->launches++;
  gatherer->segmentation->concurrent_launches += kernel->work_start_ns < gatherer->busy_until_ns;
  gatherer->correlation = correlation;
  gatherer->busy_until_ns = MAX(gatherer->busy_until_ns, kernel->end_ns);
  return true;
}

static bool visit(void *context, const struct event *event, struct error *error) {
  struct gatherer *gatherer = context;
  struct segmentation *segmentation = gatherer->segmentation;
  if (event->kind == EVENT_KERNEL)
    return !event->inside || event->device != segmentation->device || add_kernel(gatherer, event) ||
           FAIL_MEMORY(error);
  if (event->kind == EVENT_PAUSE)
    return segmentation->pauses.count == MAX_PAUSES ||
           ARRAY_PUSH(&segmentation->pauses, (struct span){event->start_ns, event->end_ns}) ||
           FAIL_MEMORY(error);
  if (event->kind == EVENT_CALL && gatherer->uses_device[event->process])
    note_call(gatherer, event);
  int name = event->kind == EVENT_RANGE && gatherer->marks
                 ? marks_next(gatherer->marks, event->range)
                 : NO_MARK;
  if (name != NO_MARK)
    gatherer->open =
        (struct marked_step){gatherer->open.serial + 1, {event->start_ns, event->end_ns}, name};
  return true;
}

// Sets `marks_hold` unless the marks, if there are any, leave out too much to be the steps.
static bool gather(const struct timeline *timeline, const bool *uses_device, struct marks *marks,
                   struct segmentation *segmentation, bool *marks_hold, struct error *error) {
  const struct catalog *catalog = timeline->catalog;
  segmentation->end_ns = timeline->capture->length_ns;
  struct gatherer gatherer = {
      timeline,
      segmentation,
      uses_device,
      marks,
      cutter_new(segmentation, timeline->capture->is_estimate),
      {catalog, .counts = calloc(catalog->functions.count + 1, sizeof(struct function_count))},
      .calls = calloc(KEPT_LAUNCHES, sizeof(struct call_note))};
  bool done =
      ((gatherer.cutter && gatherer.block.counts && gatherer.calls) || FAIL_MEMORY(error)) &&
      events_scan(timeline, SEE_KERNELS | (marks ? SEE_CALLS | SEE_RANGE_STARTS : SEE_FIRST_CALLS),
                  visit, &gatherer, nullptr, error) &&
      (cutter_cut(gatherer.cutter, &gatherer.block,
                  MAX(gatherer.busy_until_ns, gatherer.running.span.end_ns), true) ||
       FAIL_MEMORY(error));
  *marks_hold =
      !marks || gatherer.marked_ns >= MARKED_SHARE * (gatherer.marked_ns + gatherer.unmarked_ns);
  cutter_free(gatherer.cutter);
  free(gatherer.block.launches.items);
  free(gatherer.block.counts);
  free(gatherer.calls);
  return done;
}

static int64_t busiest_device(const struct catalog *catalog, const struct launch_totals *totals) {
  double totals_ns[MAX_TRACE_DEVICES] = {};
  int64_t busiest = 0;
  for (size_t id = 0; id < catalog->configs.count; id++) {
    const struct function *function = catalog->configs.items[id].function;
    if (!function->communicates &&
        (totals_ns[function->device] += (double)totals[id].total_ns) > totals_ns[busiest])
      busiest = function->device;
  }
  return busiest;
}

bool find_steps(const struct timeline *timeline, const struct launch_totals *totals,
                struct segmentation *segmentation, struct error *error) {
  int64_t device = segmentation->device = busiest_device(timeline->catalog, totals);
  bool *uses_device = catalog_processes_of(timeline->catalog, device), marks_hold = true;
  struct marks marks = {};
  bool done = (uses_device || FAIL_MEMORY(error)) &&
              marks_choose(timeline, uses_device, segmentation, &marks, error) &&
              gather(timeline, uses_device, segmentation->mark_names.count ? &marks : nullptr,
                     segmentation, &marks_hold, error);
  if (done && !marks_hold) {
    segmentation_free(segmentation);
    segmentation->device = device;
    done = gather(timeline, uses_device, nullptr, segmentation, &marks_hold, error);
  }
  free(marks.name_of_string);
  free(uses_device);
  return done;
}
