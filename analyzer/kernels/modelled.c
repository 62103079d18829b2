// The shapes give the least work, so they can show that a kernel is at a roof, but never that it is
// not.
#include "analyzer/kernels/modelled.h"

#include "analyzer/kernels/budget.h"
#include "analyzer/kernels/thresholds.h"

#include <stdlib.h>

// Outside the products, each operation takes several instructions. From this many operations a
// byte, as in GELU of 16-bit numbers, issuing them may run out before DRAM does.
#define BUSY_FLOPS_PER_BYTE 1.0

// The time of one configuration's parts. Those at a roof are by their budget.
struct roof_times {
  double all_ns;
  struct {
    double kernel_ns, at_roof_ns;
    enum counter counter;
  } of[BUDGET_COUNT];
};

static enum counter counter_of(const struct operator_model *model) {
  return is_under_dram_roof(model)               ? COUNTER_DRAM
         : model->pipe >= PRECISION_FIRST_TENSOR ? COUNTER_TENSOR
         : model->pipe == PRECISION_FP64         ? COUNTER_FP64
                                                 : COUNTER_FP32;
}

// An operator that beats its roof finds its data in a cache, or does less work than its shapes say.
static void add_part(struct roof_times *times, const struct kernel_part *part) {
  const struct operator_model *model = part->model;
  double kernel_ns = (double)part->of.kernel_ns,
         share = call_at_roof_ns(model) * model->calls / model->main_ns;
  times->all_ns += kernel_ns;
  if (isnan(model->share_of_roof) || part->function->converts_layout ||
      (!model->multiplies && model->flops > BUSY_FLOPS_PER_BYTE * model->bytes) ||
      !(share >= NEAR_PEAK && share <= 1 + NEAR_TIE))
    return;
  typeof(*times->of) *at = &times->of[budget_resource(counter_of(model))->budget];
  at->kernel_ns += kernel_ns, at->at_roof_ns += share * kernel_ns;
  at->counter = counter_of(model);
}

struct verdict *modelled_verdicts(const struct catalog *catalog,
                                  const struct operator_results *operators) {
  struct verdict *verdicts = calloc(catalog->configs.count + 1, sizeof *verdicts);
  struct roof_times *times = calloc(catalog->configs.count + 1, sizeof *times);
  if (!verdicts || !times) return free(verdicts), free(times), nullptr;
  for (size_t i = 0; i < operators->parts.count; i++)
    add_part(&times[operators->parts.items[i].of.config_id], &operators->parts.items[i]);
  for (size_t id = 0; id < catalog->configs.count; id++)
    for (enum budget budget = BUDGET_COMPUTE; budget <= BUDGET_BANDWIDTH; budget++) {
      const typeof(*times->of) *at = &times[id].of[budget];
      if (at->kernel_ns > ENOUGH_TIME * times[id].all_ns)
        verdicts[id] = (struct verdict){
            budget, .basis = BASIS_MODELLED, .resource = budget_resource(at->counter),
            .share_of_peak = clamp_share(at->at_roof_ns / at->kernel_ns)};
    }
  free(times);
  return verdicts;
}
