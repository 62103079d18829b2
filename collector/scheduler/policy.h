// Every tunable of the scheduler. policy.c has the values, each with its meaning and its reason.
#ifndef COLLECTOR_SCHEDULER_POLICY_H
#define COLLECTOR_SCHEDULER_POLICY_H

#include <stddef.h>
#include <stdint.h>

enum { POLICY_INTERVALS = 4 };

struct policy {
  // PM sampling intervals.
  int64_t intervals_ns[POLICY_INTERVALS];
  int64_t usual_interval_ns;
  int64_t coarse_interval_ns;
  double best_interval_share;
  double current_interval_share;
  int64_t long_kernel_ns;
  int64_t long_kernels_ns;
  int short_burst_samples;
  int short_bursts_per_launch;

  // When a kernel has been sampled enough.
  int verdict_samples;
  double verdict_launches;
  int confident_samples;
  double confident_launches;
  double concurrent_sample_weight;
  double lone_launch_samples;
  double pc_samples;
  double sm_cycle_ns;
  int64_t short_kernel_ns;
  int64_t recent_half_life_ns;

  // When sampling is worth its cost. Shares are of recent kernel time.
  double sampling_share;
  double pause_share;
  int64_t least_affected_ns;
  int64_t warm_up_ns;
  int64_t interval_change_affected_ns;
  int64_t steady_state_ns;

  // Allowances for holds and for PM samples.
  int64_t early_allowance_ns;
  int64_t early_ns;
  int64_t later_allowance_ns;
  double allowance_share;
  int64_t overdraft_ns;
  int sample_allowance;
  int samples_per_root_second;
  int64_t burst_linger_ns;

  // PC sampling slots.
  int64_t pc_slot_cost_ns;
  size_t most_staged_functions;
  int staged_launches;
  int most_unsynced_pc_slots;
  int64_t later_pc_slot_ns;
  double pc_slot_backoff;
  int most_bursts_before_pc_slot;
  int64_t shortest_pc_slot_ns;
  int64_t longest_pc_slot_ns;
  int usual_pc_period_log2;
  int shortest_pc_period_log2;
  int graph_pc_period_log2;
  double pc_period_share;
  double most_pc_samples_per_cycle;

  // Holds and drains.
  int64_t review_interval_ns;
  int64_t active_ns;
  int64_t hold_request_timeout_ns;
  int64_t quick_start_ns;
  int64_t longest_wait_ns;
  int64_t first_drain_timeout_ns;
  int64_t longest_drain_timeout_ns;
  int64_t sync_drain_timeout_ns;
  int failed_drain_backoff;
  int64_t last_work_timeout_ns;

  // The lock that collectors on one GPU share.
  int64_t lock_wait_ns;
  int64_t teardown_ns;
  int64_t contention_interval_ns;
  int64_t contention_lifetime_ns;
  int64_t longest_contended_slot_ns;
  int64_t idle_lock_ns;
  int64_t idle_contended_lock_ns;

  // Kernel replay.
  int64_t replay_limit_ns;
  int64_t replay_drain_timeout_ns;
  int64_t trial_timeout_ns;
  int most_replay_failures;
};

extern const struct policy policy;

// The longest slot whose samples the hardware's buffer holds, at a period of 2^`period_log2`
// cycles.
static inline int64_t policy_longest_pc_slot_ns(int period_log2) {
  return (policy.longest_pc_slot_ns << period_log2) >> policy.usual_pc_period_log2;
}

#endif
