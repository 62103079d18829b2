// Applies each event to the state. At a tick it answers a held launch, or else does the work that
// needs no hold.
#include "collector/scheduler/scheduler.h"

#include "collector/scheduler/background.h"
#include "collector/scheduler/launch_hold.h"
#include "collector/scheduler/policy.h"

#include <stdlib.h>

struct scheduler scheduler_new(enum run_purpose purpose, int64_t began_ns) {
  return (struct scheduler){.owner = UNKNOWN,
                            .purpose = purpose,
                            .began_ns = began_ns,
                            .launching_process = UNKNOWN,
                            .allowance_ns = policy.early_allowance_ns};
}

void scheduler_free(struct scheduler *scheduler) {
  free(scheduler->holds.items);
  coverage_free(&scheduler->coverage);
}

// Correlation ids rise within a process, but cannot be compared between processes.
static void follow(struct scheduler *scheduler, int64_t process) {
  if (scheduler->launching_process == process) return;
  scheduler->launching_process = process;
  scheduler->last_launched = scheduler->last_first_launch = scheduler->last_ended = 0;
  scheduler->process_is_exiting = false;
}

static struct launch_hold *hold_of(const struct scheduler *scheduler, int64_t process) {
  for (size_t i = 0; i < scheduler->holds.count; i++)
    if (scheduler->holds.items[i].process == process) return &scheduler->holds.items[i];
  return nullptr;
}

static void remove_hold(struct scheduler *scheduler, struct launch_hold *hold) {
  if (hold) *hold = scheduler->holds.items[--scheduler->holds.count];
}

static void on_sampler(struct scheduler *scheduler, struct sampler_report report,
                       int64_t new_samples) {
  const struct pm_status_message *status = &report.status;
  bool burst_changed = status->start_ns != scheduler->sampler.status.start_ns ||
                       status->end_ns != scheduler->sampler.status.end_ns;
  scheduler->sampler = report;
  scheduler->samples_taken += new_samples;
  if (status->bursts_lost != scheduler->bursts_lost) {
    scheduler->samples_taken += BURST_SAMPLES;
    scheduler->bursts_lost = status->bursts_lost;
    coverage_forget_pm_samples(&scheduler->coverage);
  } else if (burst_changed) {
    coverage_add_burst(&scheduler->coverage,
                       (struct burst){status->start_ns, status->end_ns, status->interval_ns});
  }
  if ((scheduler->state == GPU_PM_SAMPLING || scheduler->state == GPU_PM_RELEASING) &&
      (sampler_is(scheduler, PM_SAMPLER_OFF) || sampler_is(scheduler, PM_SAMPLER_GONE)))
    scheduler->state = GPU_IDLE;
}

static void on_kernel(struct scheduler *scheduler, int64_t process,
                      const struct ended_kernel *kernel) {
  if (process == scheduler->launching_process)
    scheduler->last_ended = MAX(scheduler->last_ended, kernel->correlation);
  scheduler->last_kernel_end_ns = MAX(scheduler->last_kernel_end_ns, kernel->span.end_ns);
  coverage_add_kernel(&scheduler->coverage, kernel);
}

// Returns nullptr when memory runs out. The launch then goes ahead when its request times out.
static struct launch_hold *begin_hold(struct scheduler *scheduler, int64_t process,
                                      const struct request_message *request, int64_t now_ns) {
  if (!ARRAY_PUSH(&scheduler->holds, (struct launch_hold){process})) return nullptr;
  follow(scheduler, process);
  scheduler->hold_requested_ns = 0;
  scheduler->first_hold_ns = scheduler->first_hold_ns ?: now_ns;
  if (is_first_launch(request->reason)) {
    scheduler->last_first_launch = request->correlation;
    scheduler->first_launch_ns = now_ns;
    scheduler->unreviewed = true;
    if (request->reason != HOLD_SECOND_GRAPH_LAUNCH) scheduler->working_since_ns = INT64_MAX;
  }
  return &scheduler->holds.items[scheduler->holds.count - 1];
}

static void on_request(struct step *step, const struct scheduler_event *event) {
  struct scheduler *scheduler = step->scheduler;
  const struct request_message *request = &event->request.message;
  struct launch_hold *hold = hold_of(scheduler, event->process)
                                 ?: begin_hold(scheduler, event->process, request, step->now_ns);
  if (!hold) return;
  hold->request = *request;
  hold->requested_ns = step->now_ns;
  hold->goal = event->request.goal;
  hold->awaits_command = true;
  scheduler->syncs = request->syncs;
  scheduler->has_drained |= request->drained;
  if (hardware_is_pc_sampling(scheduler, event->process) && !request->pc_sampling_running)
    hardware_take_back(step);
  review_deficit(scheduler, step->now_ns);
}

static void on_resume(struct step *step, int64_t process, const struct resume_message *resume) {
  struct scheduler *scheduler = step->scheduler;
  struct launch_hold *hold = hold_of(scheduler, process);
  if (hold) launch_hold_end(step, hold, resume);
  if (hold && is_first_launch(hold->request.reason)) {
    scheduler->first_launch_ns = step->now_ns;
    scheduler->first_launch_started = hold->request.drained;
    scheduler->working_since_ns = MIN(scheduler->working_since_ns, hold->requested_ns);
  }
  remove_hold(scheduler, hold);
  if (scheduler->owner == process && !resume->pc_sampling_running) hardware_take_back(step);
  if (scheduler->launching_process == process) scheduler->process_is_exiting |= resume->exiting;
}

static void on_process_gone(struct step *step, int64_t process) {
  struct scheduler *scheduler = step->scheduler;
  remove_hold(scheduler, hold_of(scheduler, process));
  if (scheduler->owner == process) {
    hardware_take_back(step);
    step->actions.await_teardown = true;
  }
  if (scheduler->launching_process != process) return;
  follow(scheduler, UNKNOWN);
  scheduler->last_launch_ns = 0;
  scheduler->working_since_ns = MIN(scheduler->working_since_ns, step->now_ns);
  hardware_stop_burst(step);
}

static void on_second_run(struct scheduler *scheduler) {
  scheduler->purpose = RUN_FOR_STALLS;
  scheduler->next_drain_ns = scheduler->next_sync_drain_ns = 0;
}

// The allowance grows slowly with time. Its large early part lapses once the run proves to be long.
static void renew_allowance(struct scheduler *scheduler, int64_t now_ns) {
  if (!scheduler->first_hold_ns) scheduler->allowance_at_ns = now_ns;
  int64_t earned_ns =
      (int64_t)(policy.allowance_share * (double)(now_ns - scheduler->allowance_at_ns));
  bool early = now_ns - scheduler->first_hold_ns - scheduler->held_ns < policy.early_ns;
  if (!earned_ns) return;
  scheduler->allowance_at_ns = now_ns;
  scheduler->allowance_ns = MIN(scheduler->allowance_ns + earned_ns,
                                early ? policy.early_allowance_ns : policy.later_allowance_ns);
}

static void on_tick(struct step *step) {
  struct scheduler *scheduler = step->scheduler;
  renew_allowance(scheduler, step->now_ns);
  if (!scheduler->holds.count) background_tick(step);
  for (size_t i = 0; i < scheduler->holds.count && !step->actions.send; i++) {
    struct launch_hold *hold = &scheduler->holds.items[i];
    if (!hold->awaits_command) continue;
    // A command cannot be taken back, so the lock's answer must be known before one is chosen.
    if (!sampler_is(scheduler, PM_SAMPLER_GONE) && !hardware_has_lock(step) &&
        scheduler->lock == LOCK_UNASKED)
      return;
    launch_hold_answer(step, hold);
  }
}

struct actions scheduler_step(struct scheduler *scheduler, const struct scheduler_event *event,
                              int64_t now_ns) {
  struct step step = {scheduler, now_ns};
  switch (event->kind) {
  case ON_TICK:
    scheduler->lock = event->tick.lock;
    scheduler->lock_is_due = event->tick.lock_is_due;
    on_tick(&step);
    break;
  case ON_SAMPLER: on_sampler(scheduler, event->sampler.report, event->sampler.new_samples); break;
  case ON_NEW_CONTEXT: scheduler->wants_pm_prepared = !scheduler->sampler.has_sampled; break;
  case ON_LAUNCH:
    follow(scheduler, event->process);
    scheduler->last_launched = MAX(scheduler->last_launched, event->correlation);
    scheduler->last_launch_ns = now_ns;
    break;
  case ON_KERNEL: on_kernel(scheduler, event->process, &event->kernel); break;
  case ON_REQUEST: on_request(&step, event); break;
  case ON_RESUME: on_resume(&step, event->process, &event->resume); break;
  case ON_WINDOW_CLOSED:
    if (scheduler->launching_process == event->process) scheduler->last_launch_ns = 0;
    break;
  case ON_PROCESS_GONE: on_process_gone(&step, event->process); break;
  case ON_SECOND_RUN: on_second_run(scheduler); break;
  }
  return step.actions;
}
