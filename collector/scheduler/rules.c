// PM sampling comes first, because it gives each kernel's verdict. Once the program repeats itself
// and its kernels have PM samples, PC sampling gets a slot. After that, bursts continue in the
// background only while there is a deficit. If replays give the verdicts, PC sampling need not
// wait.
#include "collector/scheduler/rules.h"

#include "collector/scheduler/policy.h"

#include <math.h>

bool rules_may_wait_for_pm(const struct scheduler *scheduler, int64_t overdraft_ns,
                           int64_t now_ns) {
  return !pm_sampler_is(&scheduler->sampler, PM_SAMPLER_GONE) &&
         (double)(scheduler->pm_wait_ns - policy.pm_wait_allowance_ns - overdraft_ns) <
             policy.pm_wait_allowance_share * (double)(now_ns - scheduler->began_ns);
}

bool rules_may_burst(const struct scheduler *scheduler, int64_t now_ns) {
  double seconds = fmax(0, (double)(now_ns - scheduler->began_ns) / SECOND);
  return (double)scheduler->samples_taken <
         policy.sample_allowance + policy.samples_per_root_second * sqrt(seconds);
}

// PC sampling is destructive while another tool holds the counters. Only a successful enable of our
// own PM sampling shows that none does.
bool rules_may_pc_sample(const struct scheduler *scheduler, int64_t now_ns) {
  return scheduler->sampler.has_sampled && !pm_sampler_is(&scheduler->sampler, PM_SAMPLER_GONE) &&
         !scheduler->pc_sampling_broken &&
         (scheduler->pc_slots < policy.early_pc_slots ||
          (double)(now_ns - scheduler->began_ns) >=
              (double)policy.later_pc_slot_ns *
                  pow(policy.pc_slot_backoff, scheduler->pc_slots - policy.early_pc_slots));
}

bool rules_pm_undersampled(const struct scheduler *scheduler) {
  return scheduler->deficit.undersampled_ns > policy.pause_share * scheduler->deficit.recent_ns;
}

// A change of interval takes 0.2 s. During warm-up, the next first launch would change it back, and
// the program would wait for both changes.
int64_t rules_background_interval_ns(const struct scheduler *scheduler, int64_t now_ns) {
  const struct deficit *deficit = &scheduler->deficit;
  int64_t current_ns = scheduler->sampler.status.interval_ns;
  if (deficit->low_confidence_ns <= policy.sampling_share * deficit->recent_ns) return 0;
  if (now_ns - scheduler->first_launch_ns > policy.warm_up_ns ||
      deficit->low_confidence_ns >= (double)policy.interval_change_affected_ns ||
      deficit->interval_ns == current_ns || pm_sampler_is(&scheduler->sampler, PM_SAMPLER_OFF))
    return deficit->interval_ns;
  return rules_pm_undersampled(scheduler) && deficit->current_interval_suffices ? current_ns : 0;
}

// Enabled PM sampling slows a busy GPU by 1%, even between bursts. But a launch that finds it
// disabled may have to wait 0.2 s.
bool rules_keep_pm_enabled(const struct scheduler *scheduler, int64_t now_ns) {
  return !scheduler->first_launch_ns ||
         now_ns - scheduler->first_launch_ns < policy.steady_state_ns ||
         rules_pm_undersampled(scheduler);
}

bool rules_pc_undersampled(const struct scheduler *scheduler) {
  return scheduler->deficit.no_pc_samples_ns > policy.sampling_share * scheduler->deficit.recent_ns;
}

// The kernel time that a slot must affect grows eightfold after each of the first two slots, so
// that set-up kernels cannot use the slots up.
bool rules_pc_slot_due(const struct scheduler *scheduler, int64_t now_ns) {
  const struct deficit *deficit = &scheduler->deficit;
  return rules_may_pc_sample(scheduler, now_ns) && rules_pc_undersampled(scheduler) &&
         deficit->no_pc_samples_ns >=
             (double)(policy.least_affected_ns << 3 * MIN(scheduler->pc_slots, 2)) &&
         (!rules_pm_undersampled(scheduler) || scheduler->has_replayed ||
          scheduler->bursts_since_pc_slot >= policy.most_bursts_before_pc_slot ||
          !rules_may_burst(scheduler, now_ns));
}

bool rules_pc_slot_over(const struct scheduler *scheduler, int64_t now_ns) {
  int64_t length_ns = now_ns - scheduler->coverage.pc_slot.start_ns;
  return length_ns > policy.longest_pc_slot_ns ||
         (length_ns > policy.shortest_pc_slot_ns &&
          scheduler->last_ended >= scheduler->last_first_launch &&
          !rules_pc_undersampled(scheduler));
}
