// The values of the scheduler's tunables, in the groups of policy.h.
#include "collector/scheduler/policy.h"

#include "schema/base/clock.h"

#define USUAL_INTERVAL (50 * MICROSECOND)
#define COARSE_INTERVAL (500 * MICROSECOND)

const struct policy policy = {
    // Those that a burst may use, from the finest to the coarsest.
    .intervals_ns = {5 * MICROSECOND, 20 * MICROSECOND, USUAL_INTERVAL, COARSE_INTERVAL},
    // For kernels of unknown length. It is fine enough for most, and a burst lasts 75 ms.
    .usual_interval_ns = USUAL_INTERVAL,
    // For kernels that outlast a burst at the usual interval.
    .coarse_interval_ns = COARSE_INTERVAL,
    // An interval is a candidate if it suits this share of the time that the best one suits.
    .best_interval_share = 0.8,
    // The current interval is kept, to save a slow change, if it suits this share.
    .current_interval_share = 0.5,
    // After kernels of this length, and of this much time in all, a new one is sampled at the
    // coarse interval.
    .long_kernel_ns = 4 * MILLISECOND,
    .long_kernels_ns = 25 * MILLISECOND,
    // A first launch that outlasts its burst gets further bursts of this many samples. Their
    // spacing is its age divided by the second figure, which must exceed the analyzer's eight
    // slices.
    .short_burst_samples = 24,
    .short_bursts_per_launch = 12,

    // With fewer PM samples, or less of one launch seen, a kernel is undersampled.
    .verdict_samples = 6,
    .verdict_launches = 0.9,
    // With fewer PM samples, or fewer launches seen, its verdict has low confidence.
    .confident_samples = 60,
    .confident_launches = 2,
    // A sample of concurrent kernels counts for this much, because they can be told apart only by
    // the variation in their overlap.
    .concurrent_sample_weight = 0.025,
    // A short launch that has a sample to itself counts for this many, since it needs no unmixing.
    .lone_launch_samples = 4,
    // A function has enough PC samples at this number, estimated with this length of a cycle.
    .pc_samples = 300,
    .sm_cycle_ns = 0.6,
    // A shorter kernel may fall between two PC samples at the usual period.
    .short_kernel_ns = 20 * MICROSECOND,
    // The half-life of a kernel's recent time.
    .recent_half_life_ns = SECOND,

    // A larger deficit is worth running a sampler.
    .sampling_share = 0.015,
    // A larger undersampled share of the working set is worth pausing the program for a burst.
    .pause_share = 0.10,
    // For less kernel time than this, no sampler is worth setting up again.
    .least_affected_ns = MILLISECOND,
    // For this long after a first launch, the interval changes only for this much kernel time.
    .warm_up_ns = 500 * MILLISECOND,
    .interval_change_affected_ns = 50 * MILLISECOND,
    // This long after the latest first launch, PM sampling may be disabled between bursts.
    .steady_state_ns = 3 * SECOND,

    // Launches may be held for this long in all. With the overdraft, the start and the last flush,
    // that makes a short program at most 5 s longer.
    .early_allowance_ns = 4400 * MILLISECOND,
    // Once the program has had this much time of its own since its first launch, no more than the
    // later allowance is kept.
    .early_ns = 10 * SECOND,
    .later_allowance_ns = 600 * MILLISECOND,
    // This share of the time that passes is added to the allowance.
    .allowance_share = 0.0025,
    // A wait that has begun may exceed the allowance by this much.
    .overdraft_ns = 300 * MILLISECOND,
    // Decoding a sample costs 0.25 ms of CPU, so their number is limited to this allowance plus a
    // term that grows with the square root of the run's age.
    .sample_allowance = 9000,
    .samples_per_root_second = 3000,
    // A triggered burst stops once the GPU has been idle for this long.
    .burst_linger_ns = 3 * MILLISECOND,

    // What the allowance must cover: starting and stopping a slot, and a first launch's wait for PM
    // sampling to be enabled again.
    .pc_slot_cost_ns = 450 * MILLISECOND,
    // A program with more functions than this cannot have a slot for each stage anyway.
    .most_staged_functions = 32,
    // A short kernel with fewer launches so far may only be setting things up.
    .staged_launches = 5,
    // This many slots may go to short stages with no sync between them.
    .most_unsynced_pc_slots = 3,
    // Beyond the allowance, a slot may come at this age of the run, and each further one at this
    // multiple of the age. The time is also the least between two slots for graphs.
    .later_pc_slot_ns = 5 * SECOND,
    .pc_slot_backoff = 3,
    // After this many bursts, a slot no longer waits for PM sampling to catch up.
    .most_bursts_before_pc_slot = 6,
    // A slot ends between these two lengths, as soon as it has enough samples.
    .shortest_pc_slot_ns = 100 * MILLISECOND,
    .longest_pc_slot_ns = 2 * SECOND,
    // Each SM takes one sample in 2^16 cycles, or in fewer if the kernels are too short for that.
    // At 2^14 decoding falls behind a busy GPU, and stopping takes longer.
    .usual_pc_period_log2 = 16,
    .shortest_pc_period_log2 = 11,
    // For one launch of a graph of short kernels.
    .graph_pc_period_log2 = 13,
    // The period must be short enough for this share of the kernel time that lacks stalls.
    .pc_period_share = 0.95,
    // With more than this from all SMs together, CUPTI drops samples. It allows 2^13 on a full GPU.
    .most_pc_samples_per_cycle = 1.0 / 48,

    // How often the deficit is recomputed between holds.
    .review_interval_ns = 25 * MILLISECOND,
    // The program counts as launching for this long after a launch is reported.
    .active_ns = 600 * MILLISECOND,
    // After this, a hold request counts as ignored.
    .hold_request_timeout_ns = SECOND,
    // A launch may wait this long for a sampler that is ready, outside the allowance.
    .quick_start_ns = 10 * MILLISECOND,
    // For one command. It must stay below the injected library's COMMAND_TIMEOUT.
    .longest_wait_ns = 2 * SECOND,
    // The timeout of a drain doubles each time that it expires, between these two.
    .first_drain_timeout_ns = 400 * MILLISECOND,
    .longest_drain_timeout_ns = 2 * SECOND,
    // For a drain that directly follows a sync of the program's.
    .sync_drain_timeout_ns = 5 * MILLISECOND,
    // After a failed drain, the next waits for this multiple of its cost.
    .failed_drain_backoff = 50,
    // When --duration is over, work that is still queued has this long to end.
    .last_work_timeout_ns = 10 * SECOND,

    // Once holds have cost this much, no launch waits for the lock.
    .lock_wait_ns = 600 * MILLISECOND,
    // The time that the driver needs to clean up after a process that died while sampling.
    .teardown_ns = 300 * MILLISECOND,
    // How often a waiting collector sends a contention signal.
    .contention_interval_ns = 100 * MILLISECOND,
    // How long a signal counts, and how long its sender then gets to take the released lock.
    .contention_lifetime_ns = 500 * MILLISECOND,
    // Under contention, the lock is given up after this long even if it is in use.
    .longest_contended_slot_ns = 1500 * MILLISECOND,
    // Enabling PM sampling again is slow, so an unused lock is kept for a while; for less time if
    // another collector is waiting.
    .idle_lock_ns = 3 * SECOND,
    .idle_contended_lock_ns = 300 * MILLISECOND,

    // The default of --deep-limit.
    .replay_limit_ns = 120 * SECOND,
    // For the drain before a trial or a replay.
    .replay_drain_timeout_ns = 2 * SECOND,
    // A replay runs the kernel a dozen times or more, so a longer kernel would hold the program for
    // too long.
    .trial_timeout_ns = SECOND,
    // After this many failures in a row, nothing more is replayed.
    .most_replay_failures = 3,
};
