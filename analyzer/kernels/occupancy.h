// Theoretical occupancy: how many of an SM's warp slots a launch can fill, and what stops it.
#ifndef ANALYZER_KERNELS_OCCUPANCY_H
#define ANALYZER_KERNELS_OCCUPANCY_H

#include "analyzer/model/kernel.h"

// The achieved occupancy in the result is always unknown, since it comes from counters. The other
// figures are unknown too if the trace lacks the device's limits or the kernel's register count.
struct occupancy occupancy_of(const struct device *device, const struct config *config);

// Changes the block size, shared memory or registers in `config` so that more warps fit on an SM,
// and returns the resulting theoretical occupancy. If nothing helps, `config` is left as it was.
double occupancy_improve(const struct device *device, struct config *config);

#endif
