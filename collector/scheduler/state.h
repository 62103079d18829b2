// What the scheduler knows about one GPU. Only scheduler_step changes it. All times are on the
// monotonic clock.
#ifndef COLLECTOR_SCHEDULER_STATE_H
#define COLLECTOR_SCHEDULER_STATE_H

#include "collector/protocol/messages.h"
#include "collector/scheduler/coverage.h"

// Who has the GPU's profiling hardware. docs/internals.md has a diagram of the transitions.
enum gpu_state {
  GPU_IDLE,         // nobody
  GPU_PM_SAMPLING,  // PM sampling is enabled, or being enabled; it may be between bursts
  GPU_PM_RELEASING, // PM sampling is being disabled
  GPU_QUIESCING,    // nobody, and a process has been asked to drain so that PC sampling can start
  GPU_PC_SAMPLING,  // the owner is PC sampling
  GPU_REPLAY,       // the owner is replaying a kernel
};

// With --twice, the program's first run is for PM sampling, and its second for PC sampling.
enum run_purpose { RUN_FOR_BOTH, RUN_FOR_COUNTERS, RUN_FOR_STALLS };

// What the PM sampler process last reported.
struct sampler_report {
  struct pm_status_message status;
  bool busy;        // a command is under way, so its state is about to change
  bool has_sampled; // it has enabled PM sampling, so no other tool holds the counters
};

// Whether we have the lock that the collectors on one GPU share. An answer lasts for one tick.
enum lock_answer { LOCK_UNASKED, LOCK_USABLE, LOCK_REFUSED };

// A thread that is held before a launch, from its first request until it resumes.
struct launch_hold {
  int64_t process;
  struct request_message request; // the latest, which came at `requested_ns`
  int64_t requested_ns;
  enum command_kind goal; // in deep mode COMMAND_TRIAL or COMMAND_REPLAY; otherwise COMMAND_GO
  bool awaits_command;
  int64_t quick_until_ns;   // it is waiting until then for a sampler that was ready
  int64_t burst_wait_ns;    // when it began to wait for a burst, or 0
  int64_t drain_timeout_ns; // of the drain that it was told to do, or 0
  bool stopped_pc_sampling, started_pc_sampling, replays;
};

struct scheduler {
  enum gpu_state state;
  int64_t owner; // the process that is PC sampling or replaying, or UNKNOWN
  enum run_purpose purpose;
  struct sampler_report sampler;
  enum lock_answer lock;
  bool lock_is_due; // another collector has waited long enough, or we have no more use for it
  ARRAY(struct launch_hold) holds;

  struct coverage coverage;
  struct deficit deficit; // as of `reviewed_ns`
  int64_t began_ns, reviewed_ns;

  // The process that launched most recently, and three of its correlation ids: those of its latest
  // launch, of its latest first launch, and of the latest launch that is known to have ended.
  int64_t launching_process, last_launched, last_first_launch, last_ended;
  int64_t last_launch_ns;     // when a launch was last reported; 0 outside a capture window
  int64_t last_kernel_end_ns; // the latest end among the kernel records so far
  int64_t first_launch_ns;    // when the latest first launch was held
  bool first_launch_started;  // that launch found the GPU idle, so it started at once
  bool unreviewed;            // no drain since then has shown enough repeats to judge them by
  bool process_is_exiting;
  int64_t working_since_ns;  // the kernels that were repeated after this time are the working set
  int64_t hold_requested_ns; // when the unanswered hold request was sent, or 0

  // For how much longer launches may be held, as of `allowance_at_ns`. It can be negative.
  int64_t allowance_ns, allowance_at_ns;
  int64_t first_hold_ns, held_ns; // when the first hold began, and what all holds have cost

  bool wants_pm_prepared;  // a context is being created, so kernels will follow
  bool burst_is_triggered; // the burst is for a first launch, and ends when the GPU goes idle
  int bursts_since_pc_slot;
  int64_t bursts_lost, samples_taken;

  int pc_slots, unsynced_pc_slots, later_pc_slots; // how many there have been, by kind
  int64_t syncs, syncs_at_pc_slot; // the launching process's syncs so far, and at the latest slot
  int64_t graph_slot_ns;           // when a graph's first launch last got a slot
  bool pc_sampling_broken, has_replayed;

  // After a failed drain: when the next may be tried at any launch, at one that follows a sync, and
  // at a first launch.
  int64_t next_drain_ns, next_sync_drain_ns, next_first_drain_ns;
  int drains_timed_out;
  bool has_drained;
  bool retry_after_sync; // a drain has just failed
};

// True if the PM sampler is in this state, with no command under way that could change that.
static inline bool sampler_is(const struct scheduler *scheduler, enum pm_sampler_state state) {
  return scheduler->sampler.status.state == state &&
         (state == PM_SAMPLER_GONE || !scheduler->sampler.busy);
}

static inline void review_deficit(struct scheduler *scheduler, int64_t now_ns) {
  scheduler->deficit = coverage_deficit(&scheduler->coverage, scheduler->working_since_ns,
                                        scheduler->sampler.status.interval_ns);
  scheduler->reviewed_ns = now_ns;
}

static inline bool first_launch_is_running(const struct scheduler *scheduler) {
  return scheduler->last_ended < scheduler->last_first_launch &&
         scheduler->last_first_launch <= scheduler->last_launched;
}

static inline bool sampler_takes_commands(const struct scheduler *scheduler) {
  return !scheduler->sampler.busy && !sampler_is(scheduler, PM_SAMPLER_GONE);
}

#endif
