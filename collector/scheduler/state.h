// What the scheduler knows about one GPU. All times are on the monotonic clock, unless noted.
#ifndef COLLECTOR_SCHEDULER_STATE_H
#define COLLECTOR_SCHEDULER_STATE_H

#include "collector/pm_sampler/client.h"
#include "collector/scheduler/coverage.h"
#include "collector/scheduler/gpu_lock.h"

struct scheduler {
  char uuid[UUID_TEXT_SIZE];
  struct pm_sampler sampler;
  struct gpu_lock lock;
  struct coverage coverage;
  struct deficit deficit; // as of `reviewed_ns`
  int64_t began_ns, reviewed_ns;

  // The process that launched most recently, and three of its correlation ids: those of its latest
  // launch, of its latest first launch, and of the latest launch that is known to have ended.
  int64_t launching_process, last_launched, last_first_launch, last_ended;
  int64_t first_launch_ns;    // when the latest first launch was held
  int64_t last_launch_ns;     // when a launch was last reported; 0 outside a capture window
  int64_t last_kernel_end_ns; // the latest end among the kernel records so far
  bool unreviewed;            // there has been a first launch since the last drain
  int holds;                  // how many are under way
  int64_t hold_requested_ns;  // when the unanswered hold request was sent, or 0

  bool burst_is_triggered; // the burst is for a first launch, and ends when the GPU goes idle
  int bursts_since_pc_slot;
  int64_t bursts_lost, samples_taken;
  int64_t pm_wait_ns;  // the total time for which launches have waited for a burst
  int64_t switched_ns; // the end of the latest switch in the trace, on the records' clock

  int64_t pc_owner; // the process that has the PC sampling slot, or UNKNOWN
  int pc_slots;     // how many there have been
  bool pc_sampling_broken, pc_slot_is_dense;
  int64_t graph_slot_ns; // when a graph's first launch last got a slot

  int64_t replay_owner; // the process that is replaying a kernel, or UNKNOWN
  bool has_replayed;

  int drains_timed_out;
  // After a failed drain: when the next may be tried at any launch, and at one that follows a sync.
  int64_t next_drain_ns, next_sync_drain_ns;
  bool has_drained;
  bool retry_after_sync; // a drain has just failed
};

#endif
