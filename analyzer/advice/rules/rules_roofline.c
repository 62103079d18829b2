// Rules for kernels at a roof, which can gain only from a higher roof or from doing less work.
#include "analyzer/advice/rules/rules.h"

#include "analyzer/chips/peaks.h"

// If less than this share of the instructions are arithmetic, the gain from FP32 is only a bound.
#define MOSTLY_ARITHMETIC 0.75

double rule_tensor_cores(struct kernel_model *model) {
  const struct function *function = model->kernel->function;
  double gain = chip_of(model->device)->max_tf32_gain;
  if (!function->multiplies || !model_limited_by(model, BIT(FP32) | BIT(ISSUE)) ||
      model->load[COUNTER_TENSOR] > NEAR_TIE || model->load[COUNTER_FP64] > NEAR_TIE || gain == 0)
    return 1;
  model_print(model, "It multiplies matrices in FP32, and leaves the tensor cores idle.");
  model_scale(model, BIT(FP32), 1 / gain);
  return model_time_bound(model, BIT(FP32));
}

double rule_double_precision(struct kernel_model *model) {
  if (!model_limited_by(model, BIT(FP64))) return 1;
  double ratio = peaks_of_pipe(model->device, PRECISION_FP64, 1) /
                 peaks_of_pipe(model->device, PRECISION_FP32, 1),
         *load = model->load;
  model_print(model,
              "It is at %.0f%% of the peak of FP64, and this GPU does FP32 %.0f times as fast.",
              100 * load[COUNTER_FP64], 1 / ratio);
  load[COUNTER_FP32] += ratio * load[COUNTER_FP64];
  load[COUNTER_FP64] = 0;
  model_scale(model, MEMORY, 0.5);
  // The other instructions may only support the FP64 work, for example by loading its constants,
  // and would then disappear with it.
  return load[COUNTER_FP32] < MOSTLY_ARITHMETIC * load[COUNTER_ISSUE]
             ? model_time_bound(model, BIT(FP32) | MEMORY)
             : model_predicted_time(model);
}

// Predicts the effect of halving the load on the `halved` resources, if the verdict is `budget`.
static double halve_load(struct kernel_model *model, enum budget budget, unsigned halved) {
  const struct verdict *verdict = &model->cluster->verdict;
  if (!model_has_verdict(model, budget)) return 1;
  model_print(model, "It is at %.0f%% of the peak of %s.", 100 * verdict->share_of_peak,
              verdict->resource->words);
  model_scale(model, halved, 0.5);
  return model_predicted_time(model);
}

// The data that a cache serves is being read more than once, so DRAM's traffic stays as it is.
double rule_cache_roof(struct kernel_model *model) {
  if (!model_limited_by(model, BIT(L1) | BIT(L2))) return 1;
  bool in_l1 = model_limited_by(model, BIT(L1));
  double remaining = halve_load(model, BUDGET_BANDWIDTH, in_l1 ? BIT(L1) : BIT(L1) | BIT(L2));
  if (model->cluster->access.waste == WASTE_UNKNOWN)
    model_print(model, " First check that neighbouring threads use neighbouring addresses.");
  model_print(model, "%s",
              in_l1 ? " Have each thread compute several results, so that a value loaded once is "
                      "used again from a register. The figure is for half as many loads."
                    : " Keep the data that a block reads more than once in shared memory, or give "
                      "each block a larger tile. The figure is for half as much traffic.");
  if (in_l1 && model->cluster->access.wavefronts < 2)
    model_print(model, " Where a warp's threads all read the same values, a float4 gets four of "
                       "them in one load.");
  return remaining;
}

double rule_bandwidth_roof(struct kernel_model *model) {
  return halve_load(model, BUDGET_BANDWIDTH, MEMORY);
}

double rule_compute_roof(struct kernel_model *model) {
  // Tensor cores read their operands from memory, so narrower types halve the traffic as well.
  return halve_load(model, BUDGET_COMPUTE,
                    model_limited_by(model, BIT(TENSOR)) ? PIPES | MEMORY : PIPES);
}
