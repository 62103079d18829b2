// Takes out of a band's sampled rates what tracing itself added to its kernel.
#ifndef ANALYZER_COUNTERS_CUPTI_OVERHEAD_H
#define ANALYZER_COUNTERS_CUPTI_OVERHEAD_H

#include "analyzer/model/results.h"

void observer_subtract(const struct device *device, const struct config *config, struct band *band);

#endif
