// Decides whose turn it is on one GPU: the counter sampler's, a process's stall sampler's, or
// nobody's. The two must never be enabled at once, or every kernel record is lost.
#ifndef COLLECTOR_SCHEDULER_SCHEDULER_H
#define COLLECTOR_SCHEDULER_SCHEDULER_H

#include "collector/scheduler/state.h"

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
