// Rules for kernels that leave SMs, warp slots or lanes unused.
#include "analyzer/advice/rules/rules.h"

#include "analyzer/kernels/occupancy.h"

#include <inttypes.h>

// The share of the SMs' time that must be idle for a rule about the grid to apply.
#define NOTABLE_IDLE 0.20
// The grid size explains the idling if the SMs' measured activity is at most this far below the
// share that it predicts.
#define GRID_TOLERANCE 0.10
// More warps are advised only if at most this share of the warp slots is filled.
#define LOW_OCCUPANCY 0.50
// The share of a warp's threads that must be inactive for divergence to be reported.
#define IDLE_LANES 0.25

// Returns the share of the SMs' time in which they have no work, not counting ramp-up and
// ramp-down. It is NaN for a concurrent kernel, whose SM activity cannot be told from that of the
// others.
static double idle_share(const struct kernel_model *model) {
  return is_concurrent(model->kernel->stats)
             ? NAN
             : 1 - model->load[COUNTER_SM_ACTIVE] -
                   RAMP_NS / (double)model->cluster->durations->median_ns;
}

// Returns the share of the SMs' time that blocks of equal length would use, if spread evenly.
static double even_fill(const struct kernel_model *model) {
  double waves = (double)config_blocks(model->kernel->config) / (double)model->device->sm_count;
  return waves / ceil(waves);
}

// Returns the time that would remain if the work were spread over all SMs. The gain is proportional
// only if the active SMs run near their peak and there are warps for every SM's four schedulers.
// Otherwise, and for a library's kernel, this gives only a bound.
static double time_on_all_sms(struct kernel_model *model) {
  double active = model->load[COUNTER_SM_ACTIVE];
  if (isnan(active)) return fmax(model_time_bound(model, 0), even_fill(model));
  double warps = (double)config_blocks(model->kernel->config) * model_warps(model);
  if (model->kernel->function->library || model_highest_load(model, IN_SM) < NEAR_PEAK * active ||
      warps < 4 * (double)model->device->sm_count)
    return model_time_bound(model, PIPES | MEMORY);
  return time_scaled_above_floor(fmax(active, model_highest_load(model, IN_SM) /
                                                  chip_assumptions(model->device)->reachable_pipe),
                                 model_memory_time(model), BUDGETS_SHARPNESS);
}

double rule_small_grid(struct kernel_model *model) {
  int64_t blocks = config_blocks(model->kernel->config), sms = model->device->sm_count;
  if (blocks >= sms || is_concurrent(model->kernel->stats) || 1 - even_fill(model) < NOTABLE_IDLE)
    return 1;
  model_print(model, "Its grid has %" PRId64 " block%s for %" PRId64 " SMs.", blocks,
              blocks == 1 ? "" : "s", sms);
  return time_on_all_sms(model);
}

double rule_last_wave(struct kernel_model *model) {
  double fill = even_fill(model), active = model->load[COUNTER_SM_ACTIVE];
  int64_t blocks = config_blocks(model->kernel->config), sms = model->device->sm_count;
  // Latency-bound blocks take no longer together on an SM than alone. For them a wave is as many
  // blocks as can be resident, and not one per SM, so both kinds of wave are considered.
  int64_t wave = sms * MAX(model->kernel->occupancy.blocks_per_sm, 1),
          waves = howmany(blocks, wave);
  double last = fmin((double)(blocks - (waves - 1) * wave) / (double)sms, 1),
         resident_fill = ((double)waves - 1 + last) / (double)waves;
  if (isnan(active) ? is_concurrent(model->kernel->stats) || 1 - fill < UNDERFILLED_IDLE
                    : !(idle_share(model) >= NOTABLE_IDLE) ||
                          fmin(fill, resident_fill) - active > GRID_TOLERANCE)
    return 1;
  model_print(model,
              "Its %" PRId64 " blocks on %" PRId64 " SMs leave a last wave of %" PRId64
              ", in which the other SMs are idle.",
              blocks, sms, blocks % sms);
  // Smaller blocks can only put the idle SMs to work.
  return fmax(time_on_all_sms(model), isnan(active) ? fill : active);
}

double rule_stragglers(struct kernel_model *model) {
  if (!(idle_share(model) >= NOTABLE_IDLE)) return 1;
  model_print(model, "The SMs are idle for %.0f%% of it, while a few blocks run on after the rest.",
              100 * (1 - model->load[COUNTER_SM_ACTIVE]));
  return model_time_bound(model, PIPES | MEMORY);
}

// While warps spend most of their time stalled, throughput grows with the number of warps.
double rule_occupancy(struct kernel_model *model) {
  const struct kernel *kernel = model->kernel;
  double current = fmin(kernel->occupancy.theoretical, kernel->occupancy.grid_limit);
  if (!model_has_verdict(model, BUDGET_LATENCY) || !(current <= LOW_OCCUPANCY)) return 1;
  model_print(model, "Its warps fill %.0f%% of the SMs' slots, too few to hide their waits. ",
              100 * current);
  if (current < kernel->occupancy.theoretical) {
    model_print(model, "Launch more threads, with less work for each.");
    return fmax(model_time_bound(model, PIPES | MEMORY), current / kernel->occupancy.theoretical);
  }
  struct config suggested = *kernel->config;
  double improved = occupancy_improve(model->device, &suggested);
  int64_t shared = config_shared_bytes(&suggested);
  const char *conjunction = "";
  model_print(model, "They would fill %.0f%% with", 100 * improved);
  if (suggested.block_x != kernel->config->block_x)
    model_print(model, " blocks of %" PRId64 " threads", suggested.block_x), conjunction = " and";
  if (shared != config_shared_bytes(kernel->config))
    model_print(model, "%s at most %" PRId64 " KiB of shared memory a block", conjunction,
                shared / 1024),
        conjunction = " and";
  if (suggested.registers != kernel->config->registers)
    model_print(model, "%s at most %" PRId64 " registers a thread (set launch bounds)", conjunction,
                suggested.registers);
  model_print(model, ".");
  // Using fewer registers may cause spills, so that gain is only a bound.
  return suggested.registers != kernel->config->registers
             ? fmax(model_time_bound(model, PIPES | MEMORY), current / improved)
             : time_scaled_above_floor(current / improved, model_load_time(model),
                                       WAITING_SHARPNESS);
}

// Returns the time that would remain if every lane were active, where the share `filled` is now. An
// instruction costs the same however many of its lanes are active.
static double time_with_full_warps(struct kernel_model *model, double filled) {
  bool in_proportion = model_limited_by(model, PIPES);
  model_scale(model, PIPES, filled);
  return in_proportion ? model_predicted_time(model)
                       : fmax(model_time_bound(model, PIPES | MEMORY), filled);
}

// Returns the share of a block's lanes that have a thread.
static double block_fill(const struct kernel_model *model) {
  return (double)config_threads(model->kernel->config) /
         (model_warps(model) * (double)model->device->warp_size);
}

double rule_partial_warps(struct kernel_model *model) {
  if (model_has_verdict(model, BUDGET_BANDWIDTH)) return 1;
  model_print(model, "Its blocks of %" PRId64 " threads take %.0f lanes each.",
              config_threads(model->kernel->config),
              model_warps(model) * (double)model->device->warp_size);
  return time_with_full_warps(model, block_fill(model));
}

double rule_divergence(struct kernel_model *model) {
  double filled = model->load[COUNTER_LANES] / model->load[COUNTER_ISSUE] / block_fill(model);
  if (!model_limited_by(model, PIPES & ~BIT(TENSOR)) || !(filled <= 1 - IDLE_LANES)) return 1;
  model_print(model,
              "Its threads branch apart, so that %.0f of a warp's %" PRId64 " do each instruction.",
              filled * (double)model->device->warp_size, model->device->warp_size);
  return time_with_full_warps(model, filled);
}
