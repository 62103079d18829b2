// Models a kernel's time as a blend of the time that its SMs need and the time that its memory
// needs.
#include "analyzer/advice/rules/kernel_model.h"

#include "analyzer/kernels/stalls.h"
#include "analyzer/model/statistics.h"

#include <stdarg.h>

void model_print(const struct kernel_model *model, const char *format, ...) {
  va_list arguments;
  va_start(arguments, format);
  if (model->out) vfprintf(model->out, format, arguments);
  va_end(arguments);
}

void model_scale(struct kernel_model *model, unsigned counters, double factor) {
  for (enum counter counter = 0; counter < COUNTER_COUNT; counter++)
    if (counters >> counter & 1) model->load[counter] *= factor;
}

double model_highest_load(const struct kernel_model *model, unsigned counters) {
  double most = 0;
  for (enum counter counter = 0; counter < COUNTER_COUNT; counter++)
    if (counters >> counter & 1) most = fmax(most, model->load[counter]);
  return most;
}

double model_memory_time(const struct kernel_model *model) {
  return model_highest_load(model, MEMORY & ~IN_SM) /
         chip_assumptions(model->device)->reachable_memory;
}

double model_load_time(const struct kernel_model *model) {
  return smooth_maximum(model_highest_load(model, IN_SM) /
                            chip_assumptions(model->device)->reachable_pipe,
                        model_memory_time(model), BUDGETS_SHARPNESS);
}

double model_predicted_time(const struct kernel_model *model) {
  return model_load_time(model) / fmin(model->original_load_time, 1);
}

double time_scaled_above_floor(double factor, double floor, double sharpness) {
  return smooth_maximum(factor * pow(1 - pow(fmin(floor, 1), sharpness), 1 / sharpness), floor,
                        sharpness);
}

double model_time_bound(struct kernel_model *model, unsigned unchanged) {
  model->up_to = true;
  return model_highest_load(model, unchanged);
}

bool model_has_verdict(const struct kernel_model *model, enum budget budget) {
  return model->cluster->verdict.budget == budget;
}

bool model_limited_by(const struct kernel_model *model, unsigned counters) {
  return is_limited_by(model->cluster, counters);
}

double model_stall_share(const struct kernel_model *model, const char *reason) {
  return stalls_share(model->kernel->stalls, reason);
}

double model_warps(const struct kernel_model *model) {
  return (double)config_warps(model->kernel->config, model->device);
}
