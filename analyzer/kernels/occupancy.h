// Theoretical occupancy: how many of an SM's warp slots a launch can fill, and what stops it.
#ifndef ANALYZER_KERNELS_OCCUPANCY_H
#define ANALYZER_KERNELS_OCCUPANCY_H

#include "analyzer/model/results.h"

// Leaves the achieved occupancy unknown, and the rest too if the device's limits are not known.
struct occupancy occupancy_of(const struct device *device, const struct config *config);

// Changes the block size, shared memory or registers so that more warps fit, and returns the
// theoretical occupancy then.
double occupancy_ease(const struct device *device, struct config *config);

#endif
