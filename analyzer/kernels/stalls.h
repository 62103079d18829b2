// Stall mixes, in words.
#ifndef ANALYZER_KERNELS_STALLS_H
#define ANALYZER_KERNELS_STALLS_H

#include "analyzer/model/results.h"

// `reason` must outlive the mix. False when memory runs out.
bool stalls_add(struct stall_mix *mix, const char *reason, int64_t count);
// Turns the counts into shares, largest first, or drops them if they are too few to trust.
void stalls_conclude(struct stall_mix *mix);
// The share of one reason; 0 if there is no mix.
double stalls_share(const struct stall_mix *mix, const char *reason);
// The share that waits for global memory.
double stalls_on_memory(const struct stall_mix *mix);

#endif
