// Gives each band of one device's kernels its rates from the counter samples.
#ifndef ANALYZER_COUNTERS_ATTRIBUTE_H
#define ANALYZER_COUNTERS_ATTRIBUTE_H

#include "analyzer/counters/samples.h"

// `kernels` is indexed by configuration id. The operations are used up. False when memory runs out.
bool attribute_samples(struct sampled *sampled, struct kernel *kernels);

#endif
