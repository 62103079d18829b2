// What sampling is worth its cost, and when. docs/collecting.md says what this means for users.
#ifndef COLLECTOR_SCHEDULER_RULES_H
#define COLLECTOR_SCHEDULER_RULES_H

#include "collector/scheduler/state.h"

bool rules_may_wait_for_pm(const struct scheduler *scheduler, int64_t overdraft_ns, int64_t now_ns);
bool rules_may_burst(const struct scheduler *scheduler, int64_t now_ns);
bool rules_may_pc_sample(const struct scheduler *scheduler, int64_t now_ns);

// These go by the latest review of the evidence.
bool rules_pm_undersampled(const struct scheduler *scheduler);
// The interval for a burst that no launch waits for, or 0 if none is worth taking.
int64_t rules_background_interval_ns(const struct scheduler *scheduler, int64_t now_ns);
bool rules_keep_pm_enabled(const struct scheduler *scheduler, int64_t now_ns);
bool rules_pc_undersampled(const struct scheduler *scheduler);
bool rules_pc_slot_due(const struct scheduler *scheduler, int64_t now_ns);
bool rules_pc_slot_over(const struct scheduler *scheduler, int64_t now_ns);

#endif
