// Bursts need no help from the program. PC sampling does, so for that a hold is requested.
#include "collector/scheduler/background.h"

#include "collector/scheduler/policy.h"
#include "collector/scheduler/rules.h"

static void request_hold(struct step *step, int64_t process) {
  struct scheduler *scheduler = step->scheduler;
  bool after_sync = step->now_ns < scheduler->next_drain_ns;
  if (step->now_ns - scheduler->hold_requested_ns < policy.hold_request_timeout_ns ||
      (after_sync && step->now_ns < scheduler->next_sync_drain_ns))
    return;
  scheduler->hold_requested_ns = step->now_ns;
  step->actions.send = SEND_HOLD_REQUEST;
  step->actions.process = process;
  step->actions.after_sync = after_sync;
}

// Samples a first launch that has outlasted its burst, or has not started yet.
static void follow_first_launch(struct step *step) {
  const struct scheduler *scheduler = step->scheduler;
  const struct pm_status_message *status = &scheduler->sampler.status;
  if (scheduler->first_launch_started && scheduler->state == GPU_PM_SAMPLING) {
    // However long the kernel turns out to be, each slice of it gets a short burst.
    if (step->now_ns - status->start_ns >=
        (step->now_ns - scheduler->first_launch_ns) / policy.short_bursts_per_launch)
      hardware_start_burst(step,
                           (struct pm_command_message){PM_SAMPLER_BURST, status->interval_ns,
                                                       policy.short_burst_samples,
                                                       policy.short_burst_samples},
                           false);
    return;
  }
  // If a whole burst has passed and no kernel has been seen to end, the kernels are long.
  bool slow = scheduler->last_kernel_end_ns < status->start_ns &&
              status->end_ns - status->start_ns >= BURST_SAMPLES * status->interval_ns;
  int64_t interval_ns = slow ? policy.coarse_interval_ns : rules_first_interval_ns(scheduler);
  hardware_start_burst(step, burst_of(interval_ns, BURST_SAMPLES), true);
}

static void tick_pm_sampler(struct step *step, bool active) {
  const struct scheduler *scheduler = step->scheduler;
  // Outside a capture window no launches are reported, so silence does not mean that the GPU is
  // idle.
  bool idle = !active && scheduler->last_launch_ns;
  bool may_burst = rules_may_burst(scheduler, step->now_ns);
  int64_t interval_ns = active ? rules_background_interval_ns(scheduler, step->now_ns) : 0;
  if (first_launch_is_running(scheduler) && may_burst)
    follow_first_launch(step);
  else if (interval_ns && may_burst)
    hardware_start_burst(step, burst_of(interval_ns, BURST_SAMPLES), false);
  else if (!idle && !rules_keep_pm_enabled(scheduler, step->now_ns))
    hardware_release_pm(step);
}

// Only a launch can answer a hold request. If one goes unanswered, bursts resume.
static bool wants_pc_slot(const struct scheduler *scheduler, int64_t now_ns) {
  bool ignored = scheduler->hold_requested_ns &&
                 now_ns - scheduler->hold_requested_ns > policy.hold_request_timeout_ns;
  return !ignored && rules_pc_slot_due(scheduler, now_ns) &&
         now_ns >= MIN(scheduler->next_drain_ns, scheduler->next_sync_drain_ns);
}

static void tick_between_bursts(struct step *step) {
  struct scheduler *scheduler = step->scheduler;
  bool launching = step->now_ns - scheduler->last_launch_ns < policy.active_ns;
  if (scheduler->state == GPU_QUIESCING) scheduler->state = GPU_IDLE;
  if (scheduler->lock_is_due) {
    step->actions.release_lock = hardware_release_pm(step);
  } else if (scheduler->wants_pm_prepared) {
    hardware_prepare_pm(step);
  } else if (launching && wants_pc_slot(scheduler, step->now_ns)) {
    // Disabling PM sampling first shortens the hold. But during warm-up a new kernel may come
    // next, and need it again.
    bool is_steady = step->now_ns - scheduler->first_launch_ns > policy.steady_state_ns;
    if (!hardware_has_lock(step) || (is_steady && !hardware_release_pm(step))) return;
    if (scheduler->state == GPU_IDLE) scheduler->state = GPU_QUIESCING;
    request_hold(step, scheduler->launching_process);
  } else if (scheduler->purpose == RUN_FOR_STALLS) {
    hardware_release_pm(step);
  } else {
    tick_pm_sampler(step, launching || scheduler->last_ended < scheduler->last_launched);
  }
}

// Samples of an idle GPU cost as much to decode as any, and the next first launch would wait for
// that.
static bool burst_is_wasted(const struct scheduler *scheduler, int64_t now_ns) {
  return scheduler->burst_is_triggered &&
         scheduler->last_ended >= MAX(scheduler->last_launched, scheduler->last_first_launch) &&
         now_ns - scheduler->last_kernel_end_ns > policy.burst_linger_ns;
}

void background_tick(struct step *step) {
  struct scheduler *scheduler = step->scheduler;
  if (step->now_ns - scheduler->reviewed_ns > policy.review_interval_ns)
    review_deficit(scheduler, step->now_ns);
  if (scheduler->retry_after_sync) {
    scheduler->retry_after_sync = false;
    request_hold(step, scheduler->launching_process);
  } else if (scheduler->state == GPU_PC_SAMPLING) {
    if (rules_pc_slot_over(scheduler, step->now_ns) && !scheduler->pc_sampling_broken)
      request_hold(step, scheduler->owner);
  } else if (sampler_is(scheduler, PM_SAMPLER_GONE)) {
    step->actions.release_lock = scheduler->owner == UNKNOWN;
  } else if (sampler_is(scheduler, PM_SAMPLER_SAMPLING)) {
    if (burst_is_wasted(scheduler, step->now_ns)) hardware_stop_burst(step);
  } else if ((sampler_is(scheduler, PM_SAMPLER_READY) || sampler_is(scheduler, PM_SAMPLER_OFF)) &&
             scheduler->owner == UNKNOWN && !scheduler->process_is_exiting) {
    tick_between_bursts(step);
  }
}
