// Removes the instructions that CUPTI's tracing adds to a kernel from its sampled rates.
#ifndef ANALYZER_COUNTERS_CUPTI_OVERHEAD_H
#define ANALYZER_COUNTERS_CUPTI_OVERHEAD_H

#include "analyzer/model/kernel.h"

// Lowers the cluster's own shares of instruction issue and of the integer pipe. Does nothing on a
// chip where the overhead was not measured, or if no PM sample gave the cluster's clock.
void cupti_overhead_subtract(const struct device *device, const struct config *config,
                             struct cluster *cluster);

#endif
