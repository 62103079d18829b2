// Decides whose turn it is on one GPU: the counter sampler's, a process's stall sampler's, or
// nobody's. The two must never be enabled at once, or every kernel record is lost.
#ifndef COLLECTOR_SCHEDULER_SCHEDULER_H
#define COLLECTOR_SCHEDULER_SCHEDULER_H

#include "collector/pm_sampler/client.h"
#include "collector/scheduler/coverage.h"
#include "collector/scheduler/gpu_lock.h"

struct scheduler {
  char uuid[UUID_TEXT_SIZE];
  struct pm_sampler sampler;
  struct coverage coverage;
  struct deficit deficit;
  int64_t began_ns, reviewed_ns;

  struct gpu_lock lock;

  // The newest launch, the newest of something novel, and the newest known to have ended.
  int64_t launching_process, last_launched, last_first_launch, last_ended;
  int64_t first_launch_ns;    // when that of something novel came
  int64_t last_launch_ns;     // when a launch was last heard of
  int64_t last_kernel_end_ns; // when the last kernel ended
  bool unreviewed;            // something novel was launched since the last drain
  int holds;

  bool burst_is_triggered;
  int bursts_since_pc_slot;
  int64_t bursts_lost, samples_taken;
  int64_t switched_ns; // the end of the latest switch that is in the trace

  int64_t replay_owner; // a process, or UNKNOWN
  bool has_replayed;
  int64_t pc_owner; // a process, or UNKNOWN
  int pc_slots;
  bool pc_sampling_broken, pc_slot_is_dense;
  int64_t hold_requested_ns, graph_slot_ns;

  int drains_timed_out;
  int64_t next_drain_ns, next_sync_drain_ns;
  bool has_drained;
  bool retry_after_sync; // a drain has just failed
  int64_t pm_wait_ns;
};

// Takes the sampler over.
void scheduler_init(struct scheduler *scheduler, const char *uuid, const struct pm_sampler *sampler,
                    int64_t began_ns);
void scheduler_free(struct scheduler *scheduler);

// What the launcher hears. All times are on clock_steady_ns.
void scheduler_new_context(struct scheduler *scheduler, int64_t now_ns);
void scheduler_see_launch(struct scheduler *scheduler, int64_t process, int64_t correlation,
                          int64_t now_ns);
void scheduler_see_kernel(struct scheduler *scheduler, int64_t process,
                          const struct kernel_message *kernel, int64_t config, int64_t function,
                          bool in_graph);
// Call after reading from the sampler.
void scheduler_sampler_read(struct scheduler *scheduler, int64_t samples);
void scheduler_capture_window_closed(struct scheduler *scheduler, int64_t process);
void scheduler_process_gone(struct scheduler *scheduler, int64_t process, int64_t now_ns);

// The moves.
void scheduler_follow(struct scheduler *scheduler, int64_t process);
void scheduler_review(struct scheduler *scheduler, int64_t now_ns);
// True if the device is ours, and a sampler may start.
bool scheduler_lock(struct scheduler *scheduler, int64_t now_ns);
// Does nothing unless it is safe. An `aimed` burst ends early once the GPU falls idle.
void scheduler_start_burst(struct scheduler *scheduler, int64_t interval_ns, bool triggered,
                           int64_t now_ns);
// True once the counter sampler is off.
bool scheduler_release_pm(struct scheduler *scheduler);
void scheduler_end_pc_slot(struct scheduler *scheduler, int64_t now_ns);

// Does what needs no hold. Returns a process to summon, or UNKNOWN.
int64_t scheduler_tick(struct scheduler *scheduler, bool *after_sync, int64_t now_ns);

#endif
