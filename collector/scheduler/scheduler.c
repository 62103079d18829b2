// Tracks the events on one GPU, and takes the actions that need no held launch.
#include "collector/scheduler/scheduler.h"

#include "collector/scheduler/policy.h"
#include "collector/scheduler/rules.h"

#include <stdio.h>

void scheduler_init(struct scheduler *scheduler, const char *uuid, const struct pm_sampler *sampler,
                    int64_t began_ns) {
  *scheduler = (struct scheduler){.sampler = *sampler,
                                  .began_ns = began_ns,
                                  .lock = GPU_LOCK_NONE,
                                  .launching_process = UNKNOWN,
                                  .replay_owner = UNKNOWN,
                                  .pc_owner = UNKNOWN};
  snprintf(scheduler->uuid, sizeof scheduler->uuid, "%s", uuid);
}

void scheduler_free(struct scheduler *scheduler) {
  pm_sampler_end(&scheduler->sampler);
  gpu_lock_release(&scheduler->lock, clock_steady_ns());
  coverage_free(&scheduler->coverage);
}

bool scheduler_lock(struct scheduler *scheduler, int64_t now_ns) {
  return gpu_lock_take(&scheduler->lock, scheduler->uuid, now_ns);
}

static void command_sampler(struct scheduler *scheduler, enum pm_sampler_verb verb,
                            int64_t interval_ns) {
  pm_sampler_command(&scheduler->sampler, verb, interval_ns, scheduler->uuid);
}

void scheduler_start_burst(struct scheduler *scheduler, int64_t interval_ns, bool triggered,
                           int64_t now_ns) {
  if (!pm_sampler_takes_commands(&scheduler->sampler) || scheduler->pc_owner != UNKNOWN ||
      scheduler->replay_owner != UNKNOWN || !scheduler_lock(scheduler, now_ns))
    return;
  command_sampler(scheduler, PM_SAMPLER_BURST, interval_ns);
  scheduler->burst_is_triggered = triggered;
  scheduler->bursts_since_pc_slot++;
}

bool scheduler_release_pm(struct scheduler *scheduler) {
  if (pm_sampler_is(&scheduler->sampler, PM_SAMPLER_OFF)) return true;
  if (pm_sampler_takes_commands(&scheduler->sampler))
    command_sampler(scheduler, PM_SAMPLER_RELEASE, 0);
  return false;
}

void scheduler_review(struct scheduler *scheduler, int64_t now_ns) {
  scheduler->deficit =
      coverage_deficit(&scheduler->coverage, scheduler->sampler.status.interval_ns);
  scheduler->reviewed_ns = now_ns;
}

void scheduler_end_pc_slot(struct scheduler *scheduler, int64_t now_ns) {
  scheduler->pc_owner = UNKNOWN;
  scheduler->lock.needed_ns = scheduler->coverage.pc_slot.end_ns = now_ns;
  scheduler->bursts_since_pc_slot = 0;
  scheduler->hold_requested_ns = 0;
}

void scheduler_new_context(struct scheduler *scheduler, int64_t now_ns) {
  if (!scheduler->sampler.commands_sent && scheduler_lock(scheduler, now_ns))
    command_sampler(scheduler, PM_SAMPLER_PREPARE, policy.usual_interval_ns);
}

// Correlation ids rise within a process, but cannot be compared between processes.
void scheduler_follow(struct scheduler *scheduler, int64_t process) {
  if (scheduler->launching_process != process)
    scheduler->last_launched = scheduler->last_first_launch = scheduler->last_ended = 0;
  scheduler->launching_process = process;
}

void scheduler_see_launch(struct scheduler *scheduler, int64_t process, int64_t correlation,
                          int64_t now_ns) {
  scheduler_follow(scheduler, process);
  scheduler->last_launched = MAX(scheduler->last_launched, correlation);
  scheduler->last_launch_ns = now_ns;
}

void scheduler_see_kernel(struct scheduler *scheduler, int64_t process,
                          const struct kernel_message *kernel, int64_t config, int64_t function,
                          bool in_graph) {
  if (process == scheduler->launching_process)
    scheduler->last_ended = MAX(scheduler->last_ended, kernel->correlation);
  scheduler->last_kernel_end_ns = MAX(scheduler->last_kernel_end_ns, kernel->end_ns);
  coverage_add_kernel(&scheduler->coverage, config, function, in_graph,
                      (struct span){kernel->start_ns, kernel->end_ns});
}

void scheduler_sampler_read(struct scheduler *scheduler, int64_t samples) {
  const struct pm_status_message *status = &scheduler->sampler.status;
  scheduler->samples_taken += samples;
  if (status->bursts_lost != scheduler->bursts_lost) {
    scheduler->samples_taken += BURST_SAMPLES;
    scheduler->bursts_lost = status->bursts_lost;
    coverage_forget_pm_samples(&scheduler->coverage);
  } else if (status->state == PM_SAMPLER_SAMPLING || status->state == PM_SAMPLER_DECODING) {
    coverage_add_burst(&scheduler->coverage,
                       (struct burst){status->start_ns, status->end_ns, status->interval_ns});
  }
}

void scheduler_capture_window_closed(struct scheduler *scheduler, int64_t process) {
  if (scheduler->launching_process == process) scheduler->last_launch_ns = 0;
}

void scheduler_process_gone(struct scheduler *scheduler, int64_t process, int64_t now_ns) {
  if (scheduler->pc_owner == process) {
    scheduler_end_pc_slot(scheduler, now_ns);
    gpu_lock_await_teardown(&scheduler->lock, now_ns);
  }
  if (scheduler->replay_owner == process) {
    scheduler->replay_owner = UNKNOWN;
    gpu_lock_await_teardown(&scheduler->lock, now_ns);
  }
  if (scheduler->launching_process != process) return;
  scheduler_follow(scheduler, UNKNOWN);
  scheduler->last_launch_ns = 0;
  if (pm_sampler_is(&scheduler->sampler, PM_SAMPLER_SAMPLING))
    command_sampler(scheduler, PM_SAMPLER_STOP, 0);
}

static int64_t request_hold(struct scheduler *scheduler, int64_t process, bool *after_sync,
                            int64_t now_ns) {
  *after_sync = now_ns < scheduler->next_drain_ns;
  if (now_ns - scheduler->hold_requested_ns < policy.hold_request_timeout_ns ||
      (*after_sync && now_ns < scheduler->next_sync_drain_ns))
    return UNKNOWN;
  scheduler->hold_requested_ns = now_ns;
  return process;
}

static void tick_pm_sampler(struct scheduler *scheduler, bool active, int64_t now_ns) {
  const struct pm_status_message *status = &scheduler->sampler.status;
  bool first_launch_running = scheduler->last_ended < scheduler->last_first_launch &&
                              scheduler->last_first_launch <= scheduler->last_launched;
  // Outside a capture window no launches are reported, so silence does not mean that the GPU is
  // idle.
  bool idle = !active && scheduler->last_launch_ns;
  int64_t background_ns = active ? rules_background_interval_ns(scheduler, now_ns) : 0;
  if (first_launch_running && rules_may_burst(scheduler, now_ns)) {
    // If a whole burst has passed and no kernel has been seen to end, the kernels are long.
    bool slow = scheduler->last_kernel_end_ns < status->start_ns &&
                status->end_ns - status->start_ns >= BURST_SAMPLES * status->interval_ns;
    // Otherwise a new kernel gets at most the usual interval, however long the earlier ones were.
    scheduler_start_burst(scheduler,
                          slow ? policy.coarse_interval_ns
                               : MIN(scheduler->deficit.interval_ns, policy.usual_interval_ns),
                          true, now_ns);
  } else if (background_ns && rules_may_burst(scheduler, now_ns)) {
    scheduler_start_burst(scheduler, background_ns, false, now_ns);
  } else if (!idle && !rules_keep_pm_enabled(scheduler, now_ns)) {
    scheduler_release_pm(scheduler);
  }
}

int64_t scheduler_tick(struct scheduler *scheduler, bool *after_sync, int64_t now_ns) {
  if (scheduler->holds) return UNKNOWN;
  if (now_ns - scheduler->reviewed_ns > policy.review_interval_ns)
    scheduler_review(scheduler, now_ns);
  if (scheduler->retry_after_sync) {
    scheduler->retry_after_sync = false;
    return request_hold(scheduler, scheduler->launching_process, after_sync, now_ns);
  }
  if (scheduler->pc_owner != UNKNOWN)
    return rules_pc_slot_over(scheduler, now_ns) && !scheduler->pc_sampling_broken
               ? request_hold(scheduler, scheduler->pc_owner, after_sync, now_ns)
               : UNKNOWN;
  if (pm_sampler_is(&scheduler->sampler, PM_SAMPLER_GONE))
    gpu_lock_release(&scheduler->lock, now_ns);
  // Samples of an idle GPU cost as much to decode as any, and the next first launch would wait for
  // that.
  if (pm_sampler_is(&scheduler->sampler, PM_SAMPLER_SAMPLING) && scheduler->burst_is_triggered &&
      scheduler->last_ended >= MAX(scheduler->last_launched, scheduler->last_first_launch) &&
      now_ns - scheduler->last_kernel_end_ns > policy.burst_linger_ns)
    command_sampler(scheduler, PM_SAMPLER_STOP, 0);
  if (!pm_sampler_is(&scheduler->sampler, PM_SAMPLER_READY) &&
      !pm_sampler_is(&scheduler->sampler, PM_SAMPLER_OFF))
    return UNKNOWN;
  if (gpu_lock_is_due(&scheduler->lock, now_ns) && scheduler->replay_owner == UNKNOWN) {
    if (scheduler_release_pm(scheduler)) gpu_lock_release(&scheduler->lock, now_ns);
    return UNKNOWN;
  }
  // Only a launch can answer a hold request. If one goes unanswered, bursts resume.
  bool launching = now_ns - scheduler->last_launch_ns < policy.active_ns;
  bool ignored = scheduler->hold_requested_ns &&
                 now_ns - scheduler->hold_requested_ns > policy.hold_request_timeout_ns;
  if (launching && !ignored && rules_pc_slot_due(scheduler, now_ns) &&
      now_ns >= MIN(scheduler->next_drain_ns, scheduler->next_sync_drain_ns) &&
      scheduler_lock(scheduler, now_ns)) {
    if (scheduler_release_pm(scheduler))
      return request_hold(scheduler, scheduler->launching_process, after_sync, now_ns);
  } else {
    tick_pm_sampler(scheduler, launching || scheduler->last_ended < scheduler->last_launched,
                    now_ns);
  }
  return UNKNOWN;
}
