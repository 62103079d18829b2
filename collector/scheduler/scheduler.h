// Decides whose turn it is on one GPU: the counter sampler's, a process's stall sampler's, or
// nobody's. The two must never be enabled at once, or every kernel record is lost.
#ifndef COLLECTOR_SCHEDULER_SCHEDULER_H
#define COLLECTOR_SCHEDULER_SCHEDULER_H

#include "collector/pm_sampler/client.h"
#include "collector/scheduler/coverage.h"
#include "collector/scheduler/gpu_lock.h"

struct turns {
  char uuid[UUID_TEXT_SIZE];
  struct sampler sampler;
  struct evidence evidence;
  struct need need;
  int64_t began_ns, reviewed_ns;

  struct lock lock;

  // The newest launch, the newest of something novel, and the newest known to have ended.
  int64_t launcher, launched, novel, ended;
  int64_t novel_ns; // when that of something novel came
  int64_t heard_ns; // when a launch was last heard of
  int64_t quiet_ns; // when the last kernel ended
  bool unreviewed;  // something novel was launched since the last drain
  int holds;

  bool burst_is_aimed;
  int bursts_since_stalls;
  int64_t bursts_lost, samples_taken;
  int64_t switched_ns; // the end of the latest switch that is in the trace

  int64_t replay_owner; // a process, or UNKNOWN
  bool has_replayed;
  int64_t stall_owner; // a process, or UNKNOWN
  int stall_turns;
  bool stalls_broken, stalls_dense;
  int64_t summoned_ns, graph_turn_ns;

  int drains_timed_out;
  int64_t next_drain_ns, next_sync_drain_ns;
  bool has_drained;
  bool retry_after_sync; // a drain has just failed
  int64_t counters_cost_ns;
};

// Takes the sampler over.
void turns_init(struct turns *turns, const char *uuid, const struct sampler *sampler,
                int64_t began_ns);
void turns_free(struct turns *turns);

// What the launcher hears. All times are on clock_steady_ns.
void turns_warm(struct turns *turns, int64_t now_ns);
void turns_launch(struct turns *turns, int64_t process, int64_t correlation, int64_t now_ns);
void turns_kernel(struct turns *turns, int64_t process, const struct kernel_message *kernel,
                  int64_t config, int64_t function, bool in_graph);
// Call after reading from the sampler.
void turns_sampler_read(struct turns *turns, int64_t samples);
void turns_window_closed(struct turns *turns, int64_t process);
void turns_process_gone(struct turns *turns, int64_t process, int64_t now_ns);

// The moves.
void turns_follow(struct turns *turns, int64_t process);
void turns_review(struct turns *turns, int64_t now_ns);
// True if the device is ours, and a sampler may start.
bool turns_lock(struct turns *turns, int64_t now_ns);
// Does nothing unless it is safe. An `aimed` burst ends early once the GPU falls idle.
void turns_start_burst(struct turns *turns, int64_t interval_ns, bool aimed, int64_t now_ns);
// True once the counter sampler is off.
bool turns_release_counters(struct turns *turns);
void turns_end_stall_turn(struct turns *turns, int64_t now_ns);

// Does what needs no hold. Returns a process to summon, or UNKNOWN.
int64_t turns_tick(struct turns *turns, bool *after_sync, int64_t now_ns);

#endif
