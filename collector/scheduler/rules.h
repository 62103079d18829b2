// Decides what sampling is worth its cost, and when. The functions change nothing. Tests link in
// another implementation, which decides at random.
#ifndef COLLECTOR_SCHEDULER_RULES_H
#define COLLECTOR_SCHEDULER_RULES_H

#include "collector/scheduler/state.h"

// True if a launch may wait for a burst, with the allowance extended by `overdraft_ns`.
bool rules_may_wait_for_pm(const struct scheduler *scheduler, int64_t overdraft_ns, int64_t now_ns);
// True if the allowance of samples has room for another burst.
bool rules_may_burst(const struct scheduler *scheduler, int64_t now_ns);
// True if a PC sampling slot is possible and allowed at this age of the run.
bool rules_may_pc_sample(const struct scheduler *scheduler, int64_t now_ns);

// The rest use the deficit from the latest review.
bool rules_pm_undersampled(const struct scheduler *scheduler);
// Returns the interval for a burst that no launch waits for, or 0 if none is worth taking.
int64_t rules_background_interval_ns(const struct scheduler *scheduler, int64_t now_ns);
bool rules_keep_pm_enabled(const struct scheduler *scheduler, int64_t now_ns);
bool rules_pc_undersampled(const struct scheduler *scheduler);
bool rules_pc_slot_due(const struct scheduler *scheduler, int64_t now_ns);
bool rules_pc_slot_over(const struct scheduler *scheduler, int64_t now_ns);

#endif
