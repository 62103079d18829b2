// Each command is derived from the GPU's current state, so a hold keeps little state of its own.
#include "collector/scheduler/launch_hold.h"

#include "collector/scheduler/policy.h"
#include "collector/scheduler/rules.h"

static int64_t drain_timeout_ns(const struct scheduler *scheduler) {
  return MIN(policy.first_drain_timeout_ns << MIN(scheduler->drains_timed_out, 8),
             policy.longest_drain_timeout_ns);
}

void launch_hold_begin(struct scheduler *scheduler, struct launch_hold *hold, int64_t now_ns) {
  hold->since_ns = now_ns;
  scheduler->holds++;
  scheduler->hold_requested_ns = 0;
  scheduler_follow(scheduler, hold->process);
  if (!is_first_launch(hold->request.reason)) return;
  scheduler->last_first_launch = hold->request.correlation;
  scheduler->first_launch_ns = now_ns;
  scheduler->unreviewed = true;
}

static struct command_message command(const struct launch_hold *hold, enum command_kind what) {
  return (struct command_message){hold->request.hold, what, 0};
}

// A failed drain has cost its whole timeout, so the next one is postponed and gets a longer
// timeout. Just after a sync of the program's the GPU is probably idle, so a brief attempt then
// costs little.
static struct command_message drain(struct scheduler *scheduler, struct launch_hold *hold,
                                    int64_t now_ns) {
  bool unconditional = now_ns >= scheduler->next_drain_ns;
  if (hold->drain_commanded ||
      !(unconditional || (hold->request.after_sync && now_ns >= scheduler->next_sync_drain_ns)))
    return command(hold, COMMAND_GO);
  hold->drain_commanded = true;
  return (struct command_message){hold->request.hold, COMMAND_DRAIN,
                                  unconditional ? drain_timeout_ns(scheduler)
                                                : policy.sync_drain_timeout_ns};
}

static void note_failed_drain(struct scheduler *scheduler, int64_t cost_ns, int64_t now_ns) {
  if (now_ns < scheduler->next_drain_ns) {
    scheduler->next_sync_drain_ns =
        now_ns + policy.failed_drain_backoff * MAX(cost_ns, policy.sync_drain_timeout_ns);
    return;
  }
  scheduler->next_drain_ns =
      now_ns + policy.failed_drain_backoff * MAX(cost_ns, policy.sync_drain_timeout_ns);
  scheduler->retry_after_sync = true;
  scheduler->drains_timed_out += cost_ns >= drain_timeout_ns(scheduler);
}

static struct command_message answer_in_pc_slot(struct scheduler *scheduler,
                                                struct launch_hold *hold, int64_t now_ns) {
  bool first_launch = is_first_launch(hold->request.reason) &&
                      hold->request.reason != HOLD_FIRST_GRAPH_LAUNCH &&
                      (scheduler->pc_slot_is_dense ||
                       rules_may_wait_for_pm(scheduler, policy.pm_wait_overdraft_ns / 2, now_ns));
  if (hold->switched_sampler || scheduler->pc_sampling_broken ||
      !(first_launch || hold->request.drained || rules_pc_slot_over(scheduler, now_ns)))
    return command(hold, COMMAND_GO);
  if (!hold->request.drained) return drain(scheduler, hold, now_ns);
  hold->switched_sampler = true;
  hold->burst_wait_ns = first_launch ? now_ns : 0;
  return command(hold, COMMAND_STOP_PC_SAMPLING);
}

static struct command_message switch_to_pc_sampling(struct scheduler *scheduler,
                                                    struct launch_hold *hold, int64_t now_ns) {
  if (!scheduler_lock(scheduler, now_ns)) return command(hold, COMMAND_GO);
  if (!scheduler_release_pm(scheduler)) return command(hold, COMMAND_NONE);
  hold->switched_sampler = true;
  scheduler->pc_owner = hold->process;
  scheduler->pc_slots++;
  scheduler->coverage.pc_slot = (struct span){now_ns, INT64_MAX};
  // A graph's slot lasts for one launch, in which short kernels would get too few samples.
  scheduler->pc_slot_is_dense =
      hold->request.reason == HOLD_FIRST_GRAPH_LAUNCH &&
      2 * scheduler->coverage.short_launches > scheduler->coverage.launches;
  return (struct command_message){hold->request.hold, COMMAND_START_PC_SAMPLING,
                                  .dense = scheduler->pc_slot_is_dense};
}

// Holds the launch until a PM sampling burst is running, as far as the allowance for waiting
// permits.
static struct command_message trigger_burst(struct scheduler *scheduler, struct launch_hold *hold,
                                            int64_t now_ns) {
  const struct pm_status_message *status = &scheduler->sampler.status;
  bool first_launch = is_first_launch(hold->request.reason),
       sampling = pm_sampler_is(&scheduler->sampler, PM_SAMPLER_SAMPLING);
  // After a drain, the records of a graph's first launch tell how long its kernels are.
  bool unknown =
      first_launch && !(hold->request.reason == HOLD_SECOND_GRAPH_LAUNCH && hold->request.drained);
  if (first_launch && !unknown) scheduler_review(scheduler, now_ns);
  int64_t interval_ns = unknown ? policy.usual_interval_ns
                        : scheduler->deficit.current_interval_suffices
                            ? status->interval_ns
                            : scheduler->deficit.interval_ns;
  // Any burst with some time left will do for a kernel whose length is not yet known.
  int64_t wanted_ns = BURST_SAMPLES * interval_ns / 6;
  if (sampling && (first_launch || status->interval_ns == interval_ns) &&
      status->end_ns - now_ns >= wanted_ns) {
    scheduler->burst_is_triggered &= first_launch;
    return command(hold, COMMAND_GO);
  }
  // Starting a sampler that is ready takes a millisecond, so that is not charged to the allowance.
  if (pm_sampler_is(&scheduler->sampler, PM_SAMPLER_READY) && status->interval_ns == interval_ns &&
      rules_may_burst(scheduler, now_ns))
    hold->quick_until_ns = now_ns + policy.quick_start_ns;
  if (now_ns < hold->quick_until_ns) {
    if (pm_sampler_is(&scheduler->sampler, PM_SAMPLER_READY))
      scheduler_start_burst(scheduler, interval_ns, first_launch, now_ns);
    return command(hold, COMMAND_NONE);
  }
  if (!hold->burst_wait_ns && rules_may_wait_for_pm(scheduler, 0, now_ns))
    hold->burst_wait_ns = now_ns;
  if (!hold->burst_wait_ns ||
      !rules_may_wait_for_pm(scheduler,
                             policy.pm_wait_overdraft_ns - (now_ns - hold->burst_wait_ns), now_ns))
    return command(hold, COMMAND_GO);
  // A burst is cut short only when the GPU is known to be idle.
  if (!sampling || hold->request.drained)
    scheduler_start_burst(scheduler, interval_ns, first_launch, now_ns);
  return command(hold, COMMAND_NONE);
}

// CUPTI names a function in PC samples only if PC sampling was on during its first launch from a
// graph. So here PC sampling goes first, and PM sampling waits for the second launch.
static struct command_message answer_first_graph_launch(struct scheduler *scheduler,
                                                        struct launch_hold *hold, int64_t now_ns) {
  bool preparing = !scheduler->sampler.has_sampled && scheduler->sampler.commands_sent &&
                   !pm_sampler_takes_commands(&scheduler->sampler) &&
                   !pm_sampler_is(&scheduler->sampler, PM_SAMPLER_GONE);
  if (preparing) return command(hold, COMMAND_NONE);
  // A program that makes graph after graph most likely puts the same functions in each.
  bool slot_allowed = now_ns - scheduler->graph_slot_ns > policy.later_pc_slot_ns;
  if (slot_allowed && !hold->burst_wait_ns && !hold->switched_sampler &&
      rules_may_pc_sample(scheduler, now_ns)) {
    struct command_message next = hold->request.drained
                                      ? switch_to_pc_sampling(scheduler, hold, now_ns)
                                      : drain(scheduler, hold, now_ns);
    if (next.kind == COMMAND_START_PC_SAMPLING) scheduler->graph_slot_ns = now_ns;
    if (next.kind != COMMAND_GO) return next;
  }
  return trigger_burst(scheduler, hold, now_ns);
}

struct command_message launch_hold_next(struct scheduler *scheduler, struct launch_hold *hold,
                                        int64_t now_ns) {
  if (scheduler->pc_owner == hold->process && !hold->request.pc_sampling_running)
    scheduler_end_pc_slot(scheduler, now_ns);
  if (scheduler->pc_owner == hold->process) return answer_in_pc_slot(scheduler, hold, now_ns);
  if (scheduler->pc_owner != UNKNOWN || scheduler->replay_owner != UNKNOWN ||
      now_ns - hold->since_ns > policy.longest_hold_ns)
    return command(hold, COMMAND_GO);
  if (hold->request.reason == HOLD_FIRST_GRAPH_LAUNCH)
    return answer_first_graph_launch(scheduler, hold, now_ns);
  if (is_first_launch(hold->request.reason)) return trigger_burst(scheduler, hold, now_ns);
  if (hold->switched_sampler) return command(hold, COMMAND_GO);
  scheduler_review(scheduler, now_ns);
  bool may_trigger = hold->burst_wait_ns || rules_may_wait_for_pm(scheduler, 0, now_ns);
  if (!hold->request.drained) {
    bool may_pc_sample = rules_may_pc_sample(scheduler, now_ns);
    // Until a drain, the records of what was launched last have not all arrived.
    bool worth = (may_pc_sample && (scheduler->unreviewed || rules_pc_undersampled(scheduler))) ||
                 (may_trigger && (scheduler->unreviewed || rules_pm_undersampled(scheduler)));
    return worth ? drain(scheduler, hold, now_ns) : command(hold, COMMAND_GO);
  }
  scheduler->unreviewed = false;
  if (!hold->burst_wait_ns && rules_pc_slot_due(scheduler, now_ns))
    return switch_to_pc_sampling(scheduler, hold, now_ns);
  bool worth = rules_pm_undersampled(scheduler) &&
               (scheduler->deficit.current_interval_suffices ||
                scheduler->deficit.undersampled_ns >= (double)policy.least_affected_ns);
  return may_trigger && worth ? trigger_burst(scheduler, hold, now_ns) : command(hold, COMMAND_GO);
}

void launch_hold_end(struct scheduler *scheduler, int64_t process, const struct launch_hold *hold,
                     const struct resume_message *resume, int64_t now_ns) {
  if (hold) {
    if (hold->burst_wait_ns) scheduler->pm_wait_ns += MAX(0, now_ns - hold->burst_wait_ns);
    scheduler->holds--;
    // If a command to start or stop PC sampling changed nothing, it has failed.
    scheduler->pc_sampling_broken |=
        hold->switched_sampler && scheduler->pc_owner == process &&
        hold->request.pc_sampling_running == resume->pc_sampling_running;
    scheduler->has_drained |= hold->request.drained;
    if (hold->drain_commanded && !hold->request.drained)
      note_failed_drain(scheduler, resume->cost_ns, now_ns);
    if (hold->switched_sampler && resume->pc_sampling_running)
      scheduler->coverage.pc_slot.start_ns = now_ns - MILLISECOND;
  }
  if (scheduler->pc_owner == process && !resume->pc_sampling_running)
    scheduler_end_pc_slot(scheduler, now_ns);
}
