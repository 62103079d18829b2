// What sampling is worth its cost, and when. docs/collecting.md says what this means for users.
#ifndef COLLECTOR_SCHEDULER_POLICY_H
#define COLLECTOR_SCHEDULER_POLICY_H

#include "collector/scheduler/scheduler.h"

#define WANTED_SHARE 0.02       // of recent kernel time: above it, a sampler is worth running
#define LEAST_STAKE MILLISECOND // of kernel time: below it, no sampler is worth setting up afresh
// A wait for counters that has begun may go this far past the allowance.
#define COUNTERS_OVERDRAFT (250 * MILLISECOND)
// After the early stall turns, the next may come at this age of the run, and each further one at
// three times the age.
#define LATER_STALL_TURNS (5 * SECOND)

bool may_wait_for_counters(const struct turns *turns, int64_t overdraft_ns, int64_t now_ns);
bool may_burst(const struct turns *turns, int64_t now_ns);
bool may_sample_stalls(const struct turns *turns, int64_t now_ns);

// These go by the latest review of the evidence.
bool counters_thin(const struct turns *turns);
// The interval for a burst that no launch waits for, or 0 if none is worth taking.
int64_t background_interval_ns(const struct turns *turns, int64_t now_ns);
bool counters_worth_keeping(const struct turns *turns, int64_t now_ns);
bool stalls_lacking(const struct turns *turns);
bool stalls_due(const struct turns *turns, int64_t now_ns);
bool stall_turn_over(const struct turns *turns, int64_t now_ns);

#endif
