// PM sampling comes first, because it gives each kernel's verdict. Once a burst has seen the
// program repeat its kernels, PC sampling gets a slot. After that, bursts continue only while there
// is a deficit. If replays give the verdicts, PC sampling need not wait.
#include "collector/scheduler/rules.h"

#include "collector/scheduler/policy.h"

#include <math.h>

// A collector that has the lock may keep it for longer than a launch can wait, so waiting for that
// is soon given up.
bool rules_may_wait_for_pm(const struct scheduler *scheduler, int64_t waited_ns) {
  if (scheduler->lock == LOCK_REFUSED && scheduler->held_ns + waited_ns > policy.lock_wait_ns)
    return false;
  return !sampler_is(scheduler, PM_SAMPLER_GONE) &&
         scheduler->allowance_ns > MAX(0, waited_ns - policy.overdraft_ns);
}

bool rules_may_burst(const struct scheduler *scheduler, int64_t now_ns) {
  double seconds = fmax(0, (double)(now_ns - scheduler->began_ns) / SECOND);
  return (double)scheduler->samples_taken <
         policy.sample_allowance + policy.samples_per_root_second * sqrt(seconds);
}

static bool is_worth_a_pause(const struct deficit *deficit, double lacking_ns) {
  return lacking_ns > policy.pause_share * deficit->working_ns &&
         lacking_ns > policy.sampling_share * deficit->recent_ns;
}

static bool pm_has_not_seen(const struct scheduler *scheduler) {
  return is_worth_a_pause(&scheduler->deficit, scheduler->deficit.unseen_ns);
}

bool rules_pm_undersampled(const struct scheduler *scheduler) {
  return is_worth_a_pause(&scheduler->deficit, scheduler->deficit.undersampled_ns);
}

bool rules_worth_awaiting_burst(const struct scheduler *scheduler) {
  bool cheap = scheduler->state == GPU_PM_SAMPLING &&
               rules_repeat_interval_ns(scheduler) == scheduler->sampler.status.interval_ns;
  return rules_pm_undersampled(scheduler) &&
         (cheap || pm_has_not_seen(scheduler) || scheduler->state == GPU_IDLE ||
          scheduler->deficit.undersampled_ns >= (double)policy.least_affected_ns);
}

// Enabled PM sampling slows a busy GPU by 1%, even between bursts. But a launch that finds it
// disabled may have to wait 0.2 s.
bool rules_keep_pm_enabled(const struct scheduler *scheduler, int64_t now_ns) {
  return !scheduler->first_launch_ns ||
         now_ns - scheduler->first_launch_ns < policy.steady_state_ns ||
         rules_pm_undersampled(scheduler);
}

// Any interval can measure a kernel that has its samples to itself, so a change is worth its cost
// only to save the decoding of many samples of long kernels.
int64_t rules_first_interval_ns(const struct scheduler *scheduler) {
  const struct deficit *deficit = &scheduler->deficit;
  if (deficit->typical_ns >= policy.long_kernel_ns &&
      deficit->recent_ns >= (double)policy.long_kernels_ns)
    return policy.coarse_interval_ns;
  return scheduler->state == GPU_PM_SAMPLING && scheduler->sampler.status.interval_ns
             ? scheduler->sampler.status.interval_ns
             : policy.usual_interval_ns;
}

// Kernels that still lack stalls get those before the interval is changed for them, since PM
// sampling must be set up again after their slot anyway.
int64_t rules_repeat_interval_ns(const struct scheduler *scheduler) {
  if (scheduler->state != GPU_PM_SAMPLING) return scheduler->deficit.interval_ns;
  if (scheduler->deficit.current_interval_suffices) return scheduler->sampler.status.interval_ns;
  return pm_has_not_seen(scheduler) && scheduler->deficit.no_pc_samples_ns > 0
             ? rules_first_interval_ns(scheduler)
             : scheduler->deficit.interval_ns;
}

// A change of interval takes 0.2 s, which the next first launch may have to wait for.
int64_t rules_background_interval_ns(const struct scheduler *scheduler, int64_t now_ns) {
  const struct deficit *deficit = &scheduler->deficit;
  int64_t current_ns = scheduler->sampler.status.interval_ns;
  if (deficit->low_confidence_ns <= policy.sampling_share * deficit->recent_ns) return 0;
  if (now_ns - scheduler->first_launch_ns > policy.warm_up_ns ||
      deficit->low_confidence_ns >= (double)policy.interval_change_affected_ns ||
      deficit->interval_ns == current_ns || scheduler->state == GPU_IDLE)
    return deficit->interval_ns;
  return rules_pm_undersampled(scheduler) && deficit->current_interval_suffices ? current_ns : 0;
}

bool rules_can_afford_pc_slot(const struct scheduler *scheduler) {
  return scheduler->allowance_ns >= policy.pc_slot_cost_ns;
}

// PC sampling is destructive while another tool holds the counters. Only a successful enable of our
// own PM sampling shows that none does.
static bool pc_sampling_is_possible(const struct scheduler *scheduler) {
  return scheduler->sampler.has_sampled && !sampler_is(scheduler, PM_SAMPLER_GONE) &&
         !scheduler->pc_sampling_broken && scheduler->purpose != RUN_FOR_COUNTERS;
}

// Beyond the allowance, slots come ever more rarely.
bool rules_may_pc_sample(const struct scheduler *scheduler, int64_t now_ns) {
  double own_age_ns = (double)(now_ns - scheduler->first_hold_ns - scheduler->held_ns);
  return pc_sampling_is_possible(scheduler) &&
         (scheduler->purpose == RUN_FOR_STALLS || rules_can_afford_pc_slot(scheduler) ||
          own_age_ns >= (double)policy.later_pc_slot_ns *
                            pow(policy.pc_slot_backoff, scheduler->later_pc_slots));
}

// A program that makes graph after graph most likely puts the same functions in each.
bool rules_may_pc_sample_graph(const struct scheduler *scheduler, int64_t now_ns) {
  return rules_may_pc_sample(scheduler, now_ns) &&
         (!scheduler->graph_slot_ns || now_ns - scheduler->graph_slot_ns > policy.later_pc_slot_ns);
}

static bool is_staged(const struct scheduler *scheduler) {
  return scheduler->coverage.functions.count <= policy.most_staged_functions;
}

bool rules_pc_undersampled(const struct scheduler *scheduler) {
  const struct deficit *deficit = &scheduler->deficit;
  return fmax(deficit->no_pc_samples_ns, is_staged(scheduler) ? deficit->stage_ns : 0) >
         policy.sampling_share * deficit->recent_ns;
}

// A small program that runs its kernels in stages needs a slot for each stage, however short. The
// first step of a large model looks like that too, but its kernels will all come again. So after a
// few slots, the next needs a sync that ends the stage, or else much kernel time.
static bool is_worth_a_slot(const struct scheduler *scheduler) {
  bool is_stage =
      is_staged(scheduler) && (scheduler->syncs != scheduler->syncs_at_pc_slot ||
                               scheduler->unsynced_pc_slots < policy.most_unsynced_pc_slots);
  const struct deficit *deficit = &scheduler->deficit;
  if (is_stage && rules_can_afford_pc_slot(scheduler) &&
      deficit->stage_ns > policy.sampling_share * deficit->recent_ns)
    return true;
  return rules_pc_undersampled(scheduler) &&
         deficit->no_pc_samples_ns >=
             (double)(policy.least_affected_ns << 3 * MIN(scheduler->pc_slots, 2));
}

bool rules_pc_slot_due(const struct scheduler *scheduler, int64_t now_ns) {
  if (!rules_may_pc_sample(scheduler, now_ns)) return false;
  return scheduler->purpose == RUN_FOR_STALLS ||
         (is_worth_a_slot(scheduler) &&
          (!pm_has_not_seen(scheduler) || scheduler->has_replayed ||
           scheduler->bursts_since_pc_slot >= policy.most_bursts_before_pc_slot ||
           !rules_may_burst(scheduler, now_ns)));
}

// At a shorter period the hardware's buffer fills sooner, so the slot is shorter in proportion.
bool rules_pc_slot_over(const struct scheduler *scheduler, int64_t now_ns) {
  if (scheduler->lock_is_due || scheduler->purpose == RUN_FOR_STALLS) return scheduler->lock_is_due;
  int64_t length_ns = now_ns - scheduler->coverage.pc_slot.start_ns;
  return length_ns > policy_longest_pc_slot_ns(scheduler->coverage.pc_period_log2) ||
         (length_ns > policy.shortest_pc_slot_ns &&
          scheduler->last_ended >= scheduler->last_first_launch &&
          !rules_pc_undersampled(scheduler));
}
