// Decides what sampling is worth its cost, and when. The functions change nothing, and use the
// deficit from the latest review. Tests link in another implementation, which decides at random.
#ifndef COLLECTOR_SCHEDULER_RULES_H
#define COLLECTOR_SCHEDULER_RULES_H

#include "collector/scheduler/state.h"

// True if a launch that has waited for this long may go on waiting for a burst.
bool rules_may_wait_for_pm(const struct scheduler *scheduler, int64_t waited_ns);
// True if the allowance of samples has room for another burst.
bool rules_may_burst(const struct scheduler *scheduler, int64_t now_ns);
bool rules_pm_undersampled(const struct scheduler *scheduler);
// True if a repeated launch should wait for a burst.
bool rules_worth_awaiting_burst(const struct scheduler *scheduler);
bool rules_keep_pm_enabled(const struct scheduler *scheduler, int64_t now_ns);

// The interval for a burst that a first launch waits for, and for one that a repeat waits for.
int64_t rules_first_interval_ns(const struct scheduler *scheduler);
int64_t rules_repeat_interval_ns(const struct scheduler *scheduler);
// Returns the interval for a burst that no launch waits for, or 0 if none is worth taking.
int64_t rules_background_interval_ns(const struct scheduler *scheduler, int64_t now_ns);

// True if the allowance covers a PC sampling slot, and the return to PM sampling after it.
bool rules_can_afford_pc_slot(const struct scheduler *scheduler);
// True if a slot is possible and allowed now; the second is for a graph's first launch.
bool rules_may_pc_sample(const struct scheduler *scheduler, int64_t now_ns);
bool rules_may_pc_sample_graph(const struct scheduler *scheduler, int64_t now_ns);
bool rules_pc_undersampled(const struct scheduler *scheduler);
bool rules_pc_slot_due(const struct scheduler *scheduler, int64_t now_ns);
bool rules_pc_slot_over(const struct scheduler *scheduler, int64_t now_ns);

#endif
