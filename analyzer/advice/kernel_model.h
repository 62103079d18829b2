// One cluster of a kernel's launches under a rule, which says how the load on each resource would
// change. Times are shares of what the launches take now. docs/advice.md has the reasons.
#ifndef ANALYZER_ADVICE_KERNEL_MODEL_H
#define ANALYZER_ADVICE_KERNEL_MODEL_H

#include "analyzer/kernels/thresholds.h"
#include "analyzer/model/chips.h"

#include <stdio.h>

// How sharply the nearer of two limits rules.
#define BUDGETS_SHARPNESS 3.0
#define WAITING_SHARPNESS 1.7 // since each wait grows longer as memory gets busier

// Sets of counters.
#define BIT(counter) (1u << COUNTER_##counter)
#define PIPES (BIT(FP32) | BIT(FP64) | BIT(TENSOR) | BIT(SFU) | BIT(INTEGER) | BIT(ISSUE))
#define IN_SM (PIPES | BIT(L1))
#define MEMORY (BIT(L1) | BIT(L2) | BIT(DRAM))

struct kernel_model {
  const struct kernel *kernel;
  const struct device *device;
  const struct cluster *cluster;
  const struct replay_result *replay; // if it speaks for the cluster
  double was;                 // the time that its loads explained before any change, as a share
  double load[COUNTER_COUNT]; // shares of peak, which a rule changes
  FILE *out;
  bool up_to;
};

// Adds to the finding's text, if that is wanted.
void model_say(const struct kernel_model *model, const char *format, ...)
    __attribute__((format(printf, 2, 3)));

bool model_is(const struct kernel_model *model, enum budget budget);
bool model_limited_by(const struct kernel_model *model, unsigned counters);
// The share of its stalls with this reason.
double model_waits(const struct kernel_model *model, const char *reason);
// In a block.
double model_warps(const struct kernel_model *model);

void model_scale(struct kernel_model *model, unsigned counters, double factor);
double model_busiest(const struct kernel_model *model, unsigned counters);
// The time that its loads need: on the L2 cache and DRAM, and on everything.
double model_memory_time(const struct kernel_model *model);
double model_load_time(const struct kernel_model *model);

// The time left when its loads have fallen, and it comes as near to the peaks as it did.
double model_relieved(const struct kernel_model *model);
// The least time left: no change beats the peak of a resource whose load stays. Marks it a bound.
double model_bounded(struct kernel_model *model, unsigned staying);
// The time left when what `floor` does not explain of it shrinks by `factor`.
double time_eased(double factor, double floor, double sharpness);

#endif
