// Gives a kernel its verdict: the budget that limits it, such as compute, bandwidth or latency.
#ifndef ANALYZER_KERNELS_BUDGET_H
#define ANALYZER_KERNELS_BUDGET_H

#include "analyzer/model/kernel.h"

// Sets the verdict of the kernel and of each duration cluster, and chooses the kernel's stall mix.
// The clusters' rates and the theoretical occupancy must already be set. The rates are corrected
// for CUPTI's overhead, and a cluster that is judged by a replay takes the replay's rates.
// `modelled` is used if the counters give no verdict.
void budget_judge(struct kernel *kernel, const struct device *device, struct verdict modelled);
// The counter must be that of a resource which can limit a kernel.
const struct resource *budget_resource(enum counter counter);

// Summarises the counters' shares of peak as one figure for each memory level and one for the SM.
struct throughput budget_throughput(const double shares[COUNTER_COUNT]);
// Returns the largest share of the SMs that the grid can keep active, with one block on each.
// Returns NaN if the grid size or the number of SMs is not known.
double budget_fill_limit(const struct kernel *kernel, const struct device *device);

#endif
