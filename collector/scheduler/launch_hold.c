// Each command is derived from the GPU's current state, so a hold keeps little state of its own.
#include "collector/scheduler/launch_hold.h"

#include "collector/scheduler/policy.h"
#include "collector/scheduler/rules.h"

#define GO ((struct command_message){.kind = COMMAND_GO})
#define WAIT ((struct command_message){.kind = COMMAND_NONE})

static struct command_message drain_for(struct launch_hold *hold, int64_t timeout_ns) {
  hold->drain_timeout_ns = timeout_ns;
  return (struct command_message){.kind = COMMAND_DRAIN, .timeout_ns = timeout_ns};
}

// Work in one queue cannot be waiting for the held launch, so it is given longest to end.
static int64_t drain_timeout_ns(const struct scheduler *scheduler, const struct launch_hold *hold) {
  return hold->request.one_queue
             ? policy.longest_drain_timeout_ns
             : MIN(policy.first_drain_timeout_ns << MIN(scheduler->drains_timed_out, 8),
                   policy.longest_drain_timeout_ns);
}

// After a failed drain, the next is postponed. But just after a sync of the program's the GPU is
// probably idle, so a brief attempt then costs little.
static struct command_message drain(struct step *step, struct launch_hold *hold) {
  const struct scheduler *scheduler = step->scheduler;
  if (hold->drain_timeout_ns) return GO;
  if (step->now_ns >= scheduler->next_drain_ns)
    return drain_for(hold, drain_timeout_ns(scheduler, hold));
  return hold->request.after_sync && step->now_ns >= scheduler->next_sync_drain_ns
             ? drain_for(hold, policy.sync_drain_timeout_ns)
             : GO;
}

static void note_failed_drain(struct step *step, const struct launch_hold *hold, int64_t cost_ns) {
  struct scheduler *scheduler = step->scheduler;
  int64_t next_ns =
      step->now_ns + policy.failed_drain_backoff * MAX(cost_ns, policy.sync_drain_timeout_ns);
  if (hold->request.reason == HOLD_FIRST_LAUNCH && scheduler->state != GPU_PC_SAMPLING &&
      scheduler->purpose != RUN_FOR_STALLS) {
    scheduler->next_first_drain_ns = next_ns;
  } else if (step->now_ns < scheduler->next_drain_ns) {
    scheduler->next_sync_drain_ns = next_ns;
  } else {
    scheduler->next_drain_ns = next_ns;
    scheduler->retry_after_sync = true;
    scheduler->drains_timed_out += cost_ns >= hold->drain_timeout_ns;
  }
}

static struct command_message start_pc_sampling(struct step *step, struct launch_hold *hold,
                                                int period_log2) {
  struct scheduler *scheduler = step->scheduler;
  if (scheduler->lock != LOCK_USABLE) return GO;
  if (!hold->request.drained) return drain(step, hold);
  if (!hardware_give(step, hold->process, GPU_PC_SAMPLING)) return WAIT;
  hold->started_pc_sampling = true;
  scheduler->later_pc_slots += !rules_can_afford_pc_slot(scheduler);
  scheduler->unsynced_pc_slots += scheduler->syncs == scheduler->syncs_at_pc_slot;
  scheduler->syncs_at_pc_slot = scheduler->syncs;
  scheduler->pc_slots++;
  scheduler->coverage.pc_slot = (struct span){step->now_ns, INT64_MAX};
  scheduler->coverage.pc_period_log2 = period_log2;
  return (struct command_message){.kind = COMMAND_START_PC_SAMPLING, .period_log2 = period_log2};
}

static struct command_message stop_pc_sampling(struct step *step, struct launch_hold *hold) {
  if (hold->stopped_pc_sampling) return GO;
  if (!hold->request.drained) return drain(step, hold);
  hold->stopped_pc_sampling = true;
  return (struct command_message){.kind = COMMAND_STOP_PC_SAMPLING};
}

// A new kernel ends a slot, because its verdict matters more than further stalls. So does a working
// set that has its stalls and still lacks PM samples.
static struct command_message answer_in_pc_slot(struct step *step, struct launch_hold *hold) {
  const struct scheduler *scheduler = step->scheduler;
  if (scheduler->pc_sampling_broken) return GO;
  if (rules_pc_slot_over(scheduler, step->now_ns)) return stop_pc_sampling(step, hold);
  if (scheduler->purpose == RUN_FOR_STALLS || hold->request.reason == HOLD_FIRST_GRAPH_LAUNCH)
    return GO;
  if (is_first_launch(hold->request.reason))
    return rules_may_wait_for_pm(scheduler, 0) ||
                   scheduler->coverage.pc_period_log2 < policy.usual_pc_period_log2
               ? stop_pc_sampling(step, hold)
               : GO;
  if (!rules_pm_undersampled(scheduler) || !rules_may_wait_for_pm(scheduler, 0)) return GO;
  if (!hold->request.drained) return drain(step, hold);
  return rules_pc_undersampled(scheduler) ? GO : stop_pc_sampling(step, hold);
}

static bool may_drain_for_burst(const struct step *step, const struct launch_hold *hold) {
  return !hold->request.drained && !hold->drain_timeout_ns &&
         step->now_ns >=
             MAX(step->scheduler->next_first_drain_ns, step->scheduler->next_drain_ns) &&
         rules_may_wait_for_pm(step->scheduler, 0);
}

// Returns how many samples a burst must have left to see the whole of a kernel like the recent
// ones.
static int64_t samples_needed(const struct scheduler *scheduler, int64_t interval_ns) {
  int64_t samples = 3 * scheduler->deficit.typical_ns / 2 / MAX(interval_ns, 1);
  return MIN(MAX(samples, BURST_SAMPLES / 6), BURST_SAMPLES * 3 / 4);
}

static bool burst_will_do(const struct step *step) {
  const struct pm_status_message *status = &step->scheduler->sampler.status;
  return sampler_is(step->scheduler, PM_SAMPLER_SAMPLING) &&
         status->end_ns - step->now_ns >=
             samples_needed(step->scheduler, status->interval_ns) * status->interval_ns;
}

// Holds the launch until a burst at this interval is running, as far as the allowance permits.
static struct command_message await_burst(struct step *step, struct launch_hold *hold,
                                          int64_t interval_ns) {
  struct scheduler *scheduler = step->scheduler;
  bool first_launch = is_first_launch(hold->request.reason),
       same_interval = scheduler->sampler.status.interval_ns == interval_ns;
  if (burst_will_do(step) && (same_interval || first_launch)) {
    scheduler->burst_is_triggered &= first_launch;
    return GO;
  }
  // A sampler that is ready usually starts within a millisecond, so that needs no allowance.
  if (sampler_is(scheduler, PM_SAMPLER_READY) && same_interval && !hold->quick_until_ns &&
      rules_may_burst(scheduler, step->now_ns))
    hold->quick_until_ns = step->now_ns + policy.quick_start_ns;
  if (step->now_ns >= hold->quick_until_ns) {
    // A hold can be taken out of the program's event timers only while the GPU is idle.
    if (hold->request.has_timers && may_drain_for_burst(step, hold)) return drain(step, hold);
    hold->burst_wait_ns = hold->burst_wait_ns ?: step->now_ns;
    if (!rules_may_wait_for_pm(scheduler, step->now_ns - hold->burst_wait_ns)) return GO;
  }
  // A burst is cut short only when the GPU is known to be idle.
  if (!sampler_is(scheduler, PM_SAMPLER_SAMPLING) || hold->request.drained)
    hardware_start_burst(
        step, burst_of(interval_ns, MIN(2 * samples_needed(scheduler, interval_ns), BURST_SAMPLES)),
        first_launch);
  return WAIT;
}

// A first launch would wait for the earlier work of its queue anyway. If it waits here instead, it
// starts within the burst, and shares no sample with that work.
static struct command_message answer_first_launch(struct step *step, struct launch_hold *hold) {
  const struct scheduler *scheduler = step->scheduler;
  if (hold->request.one_queue && may_drain_for_burst(step, hold)) return drain(step, hold);
  // The records of a graph's first launch tell how long its kernels are.
  bool known = hold->request.reason == HOLD_SECOND_GRAPH_LAUNCH && hold->request.drained;
  return await_burst(
      step, hold, known ? rules_repeat_interval_ns(scheduler) : rules_first_interval_ns(scheduler));
}

// CUPTI names a function in PC samples only if PC sampling was on during its first launch from a
// graph. So here PC sampling goes first, and PM sampling waits for the second launch.
static struct command_message answer_first_graph_launch(struct step *step,
                                                        struct launch_hold *hold) {
  struct scheduler *scheduler = step->scheduler;
  // PC sampling is known to be safe only once PM sampling has been enabled.
  if (!scheduler->sampler.has_sampled) hardware_prepare_pm(step);
  if (!scheduler->sampler.has_sampled && scheduler->sampler.busy) return WAIT;
  if (!hold->burst_wait_ns && !hold->stopped_pc_sampling &&
      rules_may_pc_sample_graph(scheduler, step->now_ns)) {
    struct command_message next =
        start_pc_sampling(step, hold, coverage_graph_period_log2(&scheduler->coverage));
    if (next.kind == COMMAND_START_PC_SAMPLING) scheduler->graph_slot_ns = step->now_ns;
    if (next.kind != COMMAND_GO) return next;
  }
  return answer_first_launch(step, hold);
}

// Until a drain, the records of the latest launches have not arrived, so the deficit may be larger
// than it seems.
static bool is_worth_a_drain(const struct step *step, const struct launch_hold *hold) {
  const struct scheduler *scheduler = step->scheduler;
  const struct request_message *request = &hold->request;
  // A drain would end the overlap between streams, which the program may be timing. If the program
  // goes on for long, a hold is requested later.
  if (request->reason == HOLD_STEADY_STATE && request->has_timers && !request->one_queue &&
      !request->after_sync)
    return false;
  return (rules_may_pc_sample(scheduler, step->now_ns) &&
          (scheduler->unreviewed || rules_pc_undersampled(scheduler))) ||
         (rules_may_wait_for_pm(scheduler, 0) &&
          (scheduler->unreviewed || rules_pm_undersampled(scheduler)));
}

// The program is repeating its kernels. They get a burst, then a slot, then finer bursts.
static struct command_message answer_repeat(struct step *step, struct launch_hold *hold) {
  struct scheduler *scheduler = step->scheduler;
  if (hold->burst_wait_ns || hold->quick_until_ns)
    return await_burst(step, hold, rules_repeat_interval_ns(scheduler));
  if (!hold->request.drained) return is_worth_a_drain(step, hold) ? drain(step, hold) : GO;
  bool may_be_set_up = scheduler->deficit.no_pc_samples_ns > 0 && scheduler->deficit.stage_ns == 0;
  if (hold->request.reason == HOLD_STEADY_STATE && !may_be_set_up) scheduler->unreviewed = false;
  if (!hold->stopped_pc_sampling && rules_pc_slot_due(scheduler, step->now_ns))
    return start_pc_sampling(step, hold, scheduler->deficit.pc_period_log2);
  return rules_may_wait_for_pm(scheduler, 0) && rules_worth_awaiting_burst(scheduler)
             ? await_burst(step, hold, rules_repeat_interval_ns(scheduler))
             : GO;
}

// A replay needs the counters to itself, so PC and PM sampling are stopped first.
static struct command_message answer_replay(struct step *step, struct launch_hold *hold) {
  if (hardware_is_pc_sampling(step->scheduler, hold->process)) return stop_pc_sampling(step, hold);
  hold->replays = hardware_give(step, hold->process, GPU_REPLAY);
  return hold->replays ? (struct command_message){.kind = COMMAND_REPLAY} : WAIT;
}

static struct command_message answer_for_sampling(struct step *step, struct launch_hold *hold) {
  const struct scheduler *scheduler = step->scheduler;
  if (hardware_is_pc_sampling(scheduler, hold->process)) return answer_in_pc_slot(step, hold);
  if (scheduler->owner != UNKNOWN || sampler_is(scheduler, PM_SAMPLER_GONE)) return GO;
  if (scheduler->purpose == RUN_FOR_STALLS)
    return !hold->stopped_pc_sampling && rules_may_pc_sample(scheduler, step->now_ns)
               ? start_pc_sampling(step, hold, coverage_whole_run_period_log2(&scheduler->coverage))
               : GO;
  // The request and its answer take about as long as a sample, which is all that spacing needs.
  if (hold->request.reason == HOLD_SECOND_LAUNCH || hold->request.reason == HOLD_SPACING) return GO;
  if (hold->request.reason == HOLD_FIRST_GRAPH_LAUNCH) return answer_first_graph_launch(step, hold);
  return is_first_launch(hold->request.reason) ? answer_first_launch(step, hold)
                                               : answer_repeat(step, hold);
}

static struct command_message answer(struct step *step, struct launch_hold *hold) {
  // If PM sampling cannot get the counters then neither can a replay, and its note says why.
  bool has_goal = hold->goal != COMMAND_GO && !sampler_is(step->scheduler, PM_SAMPLER_GONE);
  if (has_goal && !hold->request.drained && !hold->drain_timeout_ns)
    return drain_for(hold, policy.replay_drain_timeout_ns);
  bool overdue = step->now_ns - hold->requested_ns > policy.longest_wait_ns;
  has_goal &= hold->request.drained;
  if (has_goal && hold->goal == COMMAND_REPLAY) return overdue ? GO : answer_replay(step, hold);
  struct command_message next = overdue ? GO : answer_for_sampling(step, hold);
  if (has_goal && next.kind == COMMAND_GO)
    return (struct command_message){.kind = COMMAND_TRIAL, .timeout_ns = policy.trial_timeout_ns};
  return next;
}

// Each hold disturbs the program a little, so none is wanted while nothing is lacking.
static enum further_holds further_holds(const struct scheduler *scheduler,
                                        const struct launch_hold *hold) {
  if (sampler_is(scheduler, PM_SAMPLER_GONE) && scheduler->owner == UNKNOWN) return HOLD_NOTHING;
  bool in_slot = hardware_is_pc_sampling(scheduler, hold->process);
  if (scheduler->purpose == RUN_FOR_STALLS) return in_slot ? HOLD_NEW_KERNELS : HOLD_REPEATS;
  bool settled = hold->request.reason == HOLD_STEADY_STATE && hold->request.drained &&
                 !rules_pm_undersampled(scheduler) &&
                 (in_slot || scheduler->deficit.no_pc_samples_ns == 0 ||
                  scheduler->purpose == RUN_FOR_COUNTERS);
  return settled ? HOLD_NEW_KERNELS : HOLD_REPEATS;
}

void launch_hold_answer(struct step *step, struct launch_hold *hold) {
  struct command_message command = answer(step, hold);
  if (command.kind == COMMAND_NONE) return;
  command.hold = hold->request.hold;
  command.further_holds = further_holds(step->scheduler, hold);
  hold->awaits_command = false;
  step->actions.send = SEND_COMMAND;
  step->actions.process = hold->process;
  step->actions.command = command;
}

void launch_hold_end(struct step *step, const struct launch_hold *hold,
                     const struct resume_message *resume) {
  struct scheduler *scheduler = step->scheduler;
  // Replays have a limit of their own.
  if (!hold->replays) scheduler->allowance_ns -= resume->cost_ns;
  scheduler->held_ns += resume->cost_ns;
  scheduler->has_replayed |= hold->replays && resume->succeeded;
  if (hold->drain_timeout_ns && !hold->request.drained)
    note_failed_drain(step, hold, resume->cost_ns);
  if (!hardware_is_pc_sampling(scheduler, hold->process)) return;
  scheduler->pc_sampling_broken |= resume->pc_sampling_running
                                       ? hold->stopped_pc_sampling && !hold->started_pc_sampling
                                       : hold->started_pc_sampling;
  if (hold->started_pc_sampling) scheduler->coverage.pc_slot.start_ns = step->now_ns - MILLISECOND;
}
