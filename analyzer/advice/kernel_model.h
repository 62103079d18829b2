// One band of a kernel's launches under a rule, which says how the load on each resource would
// change. Times are shares of what the launches take now. docs/advice.md has the reasons.
#ifndef ANALYZER_ADVICE_KERNEL_MODEL_H
#define ANALYZER_ADVICE_KERNEL_MODEL_H

#include "analyzer/kernels/thresholds.h"

#include <stdio.h>

// The share of a peak that a tuned kernel reaches, and how sharply the nearer of two limits rules.
#define REACHABLE_MEMORY 0.88
#define REACHABLE_PIPE 0.98
#define BUDGETS_SHARPNESS 3.0
#define WAITING_SHARPNESS 1.7 // since each wait grows longer as memory gets busier

// Sets of counters.
#define BIT(counter) (1u << COUNTER_##counter)
#define PIPES (BIT(FP32) | BIT(FP64) | BIT(TENSOR) | BIT(SFU) | BIT(INTEGER) | BIT(ISSUE))
#define IN_SM (PIPES | BIT(L1))
#define MEMORY (BIT(L1) | BIT(L2) | BIT(DRAM))

struct patient {
  const struct kernel *kernel;
  const struct device *device;
  const struct band *band;
  const struct replay_result *replay; // if it speaks for the band
  double was;                 // the time that its loads explained before any change, as a share
  double load[COUNTER_COUNT]; // shares of peak, which a rule changes
  FILE *out;
  bool up_to;
};

// Adds to the finding's text, if that is wanted.
void patient_say(const struct patient *patient, const char *format, ...)
    __attribute__((format(printf, 2, 3)));

bool patient_is(const struct patient *patient, enum budget budget);
bool patient_limited_by(const struct patient *patient, unsigned counters);
// The share of its stalls with this reason.
double patient_waits(const struct patient *patient, const char *reason);
// In a block.
double patient_warps(const struct patient *patient);

void patient_scale(struct patient *patient, unsigned counters, double factor);
double patient_busiest(const struct patient *patient, unsigned counters);
// The time that its loads need: on the L2 cache and DRAM, and on everything.
double patient_memory_time(const struct patient *patient);
double patient_load_time(const struct patient *patient);

// The time left when its loads have fallen, and it comes as near to the peaks as it did.
double patient_relieved(const struct patient *patient);
// The least time left: no change beats the peak of a resource whose load stays. Marks it a bound.
double patient_bounded(struct patient *patient, unsigned staying);
// The time left when what `floor` does not explain of it shrinks by `factor`.
double time_eased(double factor, double floor, double sharpness);

#endif
