// Builds stall mixes: the share of each warp stall reason, from PC sampling or from a replay.
#ifndef ANALYZER_KERNELS_STALLS_H
#define ANALYZER_KERNELS_STALLS_H

#include "analyzer/model/counters.h"

// Adds `count` samples of a stall reason, by CUPTI's name for it. `reason` must outlive the mix.
// Returns false when memory runs out.
bool stalls_add(struct stall_mix *mix, const char *reason, int64_t count);
// Call this once, after the last stalls_add. It turns the counts into shares, largest first, or
// drops them if there are too few samples to trust.
void stalls_conclude(struct stall_mix *mix);
// Returns the share of the stalls that have this reason, which is 0 in an empty mix.
double stalls_share(const struct stall_mix *mix, const char *reason);
// Returns the share of the stalls that wait for global memory.
double stalls_on_memory(const struct stall_mix *mix);
// The same for shared memory, whose reasons special functions also have.
double stalls_on_shared_memory(const struct stall_mix *mix);
// Whether a reason is one of those two kinds.
bool stalls_is_on_memory(const char *reason);
bool stalls_is_on_shared_memory(const char *reason);

#endif
