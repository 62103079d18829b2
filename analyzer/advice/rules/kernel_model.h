// A performance model of one duration cluster, with which a rule predicts the effect of a change.
// The rule lowers the load on some resources, and the model gives the time that would remain. All
// times are shares of the launches' current duration. "Findings about a kernel" in
// docs/internals.md gives the reasons.
#ifndef ANALYZER_ADVICE_RULES_KERNEL_MODEL_H
#define ANALYZER_ADVICE_RULES_KERNEL_MODEL_H

#include "analyzer/chips/chips.h"
#include "analyzer/kernels/thresholds.h"

#include <stdio.h>

// The exponent of smooth_maximum for latency against throughput. It is lower than that for the two
// budgets, because each wait grows as memory gets busier.
#define WAITING_SHARPNESS 1.7

// Sets of counters, as bit masks. Every `unsigned` parameter below takes one.
#define BIT(counter) (1u << COUNTER_##counter)
#define PIPES (BIT(FP32) | BIT(FP64) | BIT(TENSOR) | BIT(SFU) | BIT(INTEGER) | BIT(ISSUE))
#define IN_SM (PIPES | BIT(L1))
#define MEMORY (BIT(L1) | BIT(L2) | BIT(DRAM))

struct kernel_model {
  const struct kernel *kernel;
  const struct device *device;
  const struct cluster *cluster;
  const struct replay_result *replay; // nullptr unless the cluster's verdict comes from it
  double original_load_time;          // model_load_time before any change
  double load[COUNTER_COUNT];         // shares of peak, which a rule changes; NaN if not measured
  FILE *out;                          // for the finding's text, or nullptr
  bool up_to;                         // the predicted gain is only an upper bound
};

// Appends to the finding's text. Does nothing if `out` is nullptr.
[[gnu::format(printf, 2, 3)]] void model_print(const struct kernel_model *model, const char *format,
                                               ...);

// Returns whether the cluster's verdict is this budget.
bool model_has_verdict(const struct kernel_model *model, enum budget budget);
// Returns whether the cluster is at the roof of one of these resources.
bool model_limited_by(const struct kernel_model *model, unsigned counters);
// Returns the share of the kernel's stalls that have this reason.
double model_stall_share(const struct kernel_model *model, const char *reason);
// Returns the number of warps in one block.
double model_warps(const struct kernel_model *model);

// Multiplies the load on each of these resources by `factor`.
void model_scale(struct kernel_model *model, unsigned counters, double factor);
// Returns the highest load among these resources, or 0 if none was measured.
double model_highest_load(const struct kernel_model *model, unsigned counters);
// Returns the time that a tuned kernel would need for the loads on the L2 cache and DRAM.
double model_memory_time(const struct kernel_model *model);
// Returns the time that a tuned kernel would need for all of the loads.
double model_load_time(const struct kernel_model *model);

// Predicts the time that remains after a rule has lowered the loads. It assumes that the kernel
// then comes as close to the peaks as it did before.
double model_predicted_time(const struct kernel_model *model);
// Returns a lower bound on the time that remains, and sets `up_to`. No change can make the kernel
// faster than the peaks of the `unchanged` resources allow for their loads.
double model_time_bound(struct kernel_model *model, unsigned unchanged);
// Splits the current time into `floor`, which stays, and the rest, which is multiplied by `factor`.
// Returns the two combined again, with `sharpness` as the exponent.
double time_scaled_above_floor(double factor, double floor, double sharpness);

#endif
