// Takes out of a cluster's sampled rates what tracing itself added to its kernel.
#ifndef ANALYZER_COUNTERS_CUPTI_OVERHEAD_H
#define ANALYZER_COUNTERS_CUPTI_OVERHEAD_H

#include "analyzer/model/results.h"

void cupti_overhead_subtract(const struct device *device, const struct config *config,
                             struct cluster *cluster);

#endif
