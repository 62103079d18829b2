// Attributes the device-wide PM samples to the duration clusters of each configuration.
#ifndef ANALYZER_COUNTERS_ATTRIBUTE_H
#define ANALYZER_COUNTERS_ATTRIBUTE_H

#include "analyzer/counters/samples.h"
#include "analyzer/kernels/totals.h"

// A cluster that no sample saw has a `seen_ns` of 0.
struct config_rates {
  struct rates clusters[MAX_CLUSTERS];
};

// Returns the rates of the selected launches by configuration id, for the caller to free, or
// nullptr when memory runs out.
struct config_rates *attribute_samples(const struct catalog *catalog,
                                       const struct pm_samples *samples,
                                       const struct launch_measurements *launches);

#endif
