// Assigns one GPU's profiling hardware to the PM sampler, to PC sampling in one process, or to
// nobody. PM and PC sampling must never be enabled at once, or CUPTI loses every kernel record.
#ifndef COLLECTOR_SCHEDULER_SCHEDULER_H
#define COLLECTOR_SCHEDULER_SCHEDULER_H

#include "collector/scheduler/state.h"

// Takes ownership of the sampler.
void scheduler_init(struct scheduler *scheduler, const char *uuid, const struct pm_sampler *sampler,
                    int64_t began_ns);
void scheduler_free(struct scheduler *scheduler);

// Events that gpucollect reports. All times are on the monotonic clock.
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

// Actions, which holds use too.
//
// scheduler_follow makes `process` the launching process.
void scheduler_follow(struct scheduler *scheduler, int64_t process);
// Recomputes the deficit.
void scheduler_review(struct scheduler *scheduler, int64_t now_ns);
// Returns true if we hold the GPU's lock, and a sampler may start.
bool scheduler_lock(struct scheduler *scheduler, int64_t now_ns);
// Does nothing unless a burst is safe now. A `triggered` burst ends early once the GPU is idle.
void scheduler_start_burst(struct scheduler *scheduler, int64_t interval_ns, bool triggered,
                           int64_t now_ns);
// Asks the PM sampler to disable sampling. Returns true once it has.
bool scheduler_release_pm(struct scheduler *scheduler);
void scheduler_end_pc_slot(struct scheduler *scheduler, int64_t now_ns);

// Does the periodic work that needs no hold. Returns the process that should get a hold request, or
// UNKNOWN. `after_sync` then says whether the hold must follow a sync.
int64_t scheduler_tick(struct scheduler *scheduler, bool *after_sync, int64_t now_ns);

#endif
