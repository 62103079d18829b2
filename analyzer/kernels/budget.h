// Judges a kernel's limiting budget.
#ifndef ANALYZER_KERNELS_BUDGET_H
#define ANALYZER_KERNELS_BUDGET_H

#include "analyzer/model/results.h"

// Needs the kernel's clusters with their rates, and its theoretical occupancy. A cluster that is
// judged by a replay takes the replay's rates.
void budget_judge(struct kernel *kernel, const struct device *device);

struct throughput budget_throughput(const double shares[COUNTER_COUNT]);
// The most that the SMs can be active when every block has one to itself.
double budget_fill_limit(const struct kernel *kernel, const struct device *device);

#endif
