// Work that leaves SMs, warp slots or lanes empty.
#include "analyzer/advice/rules.h"

#include "analyzer/kernels/occupancy.h"

#include <inttypes.h>

#define NOTABLE_IDLE 0.20
#define LIKE_GEOMETRY 0.10
#define LOW_OCCUPANCY 0.50
#define IDLE_LANES 0.25

// The share of the SMs' time that they have no work, other than while the kernel starts and ends.
static double idle_share(const struct kernel_model *model) {
  return is_concurrent(model->kernel->stats)
             ? NAN
             : 1 - model->load[COUNTER_SM_ACTIVE] -
                   RAMP_NS / (double)model->cluster->durations->median_ns;
}

// The share that equal blocks, dealt evenly, would keep busy.
static double even_fill(const struct kernel_model *model) {
  double waves = (double)config_blocks(model->kernel->config) / (double)model->device->sm_count;
  return waves / ceil(waves);
}

// Spreading the work gains in proportion only if the SMs that have it are at full pace.
static double spread(struct kernel_model *model) {
  double active = model->load[COUNTER_SM_ACTIVE];
  if (isnan(active)) return fmax(model_bounded(model, 0), even_fill(model));
  double warps = (double)config_blocks(model->kernel->config) * model_warps(model);
  if (model->kernel->function->library || model_busiest(model, IN_SM) < NEAR_PEAK * active ||
      warps < 4 * (double)model->device->sm_count)
    return model_bounded(model, PIPES | MEMORY);
  return time_eased(
      fmax(active, model_busiest(model, IN_SM) / chip_assumptions(model->device)->reachable_pipe),
      model_memory_time(model), BUDGETS_SHARPNESS);
}

double rule_small_grid(struct kernel_model *model) {
  int64_t blocks = config_blocks(model->kernel->config), sms = model->device->sm_count;
  if (blocks >= sms || is_concurrent(model->kernel->stats) || 1 - even_fill(model) < NOTABLE_IDLE)
    return 1;
  model_say(model, "Its grid has %" PRId64 " block%s for %" PRId64 " SMs.", blocks,
            blocks == 1 ? "" : "s", sms);
  return spread(model);
}

double rule_last_wave(struct kernel_model *model) {
  double fill = even_fill(model), active = model->load[COUNTER_SM_ACTIVE];
  int64_t blocks = config_blocks(model->kernel->config), sms = model->device->sm_count;
  // Blocks that mostly wait take as long together on an SM as alone, so a wave is all that fit.
  int64_t wave = sms * MAX(model->kernel->occupancy.blocks_per_sm, 1),
          waves = howmany(blocks, wave);
  double last = fmin((double)(blocks - (waves - 1) * wave) / (double)sms, 1),
         waiting_fill = ((double)waves - 1 + last) / (double)waves;
  if (isnan(active) ? is_concurrent(model->kernel->stats) || 1 - fill < UNDERFILLED_IDLE
                    : !(idle_share(model) >= NOTABLE_IDLE) ||
                          fmin(fill, waiting_fill) - active > LIKE_GEOMETRY)
    return 1;
  model_say(model,
            "Its %" PRId64 " blocks on %" PRId64 " SMs leave a last wave of %" PRId64
            ", in which the other SMs are idle.",
            blocks, sms, blocks % sms);
  return spread(model);
}

double rule_stragglers(struct kernel_model *model) {
  if (!(idle_share(model) >= NOTABLE_IDLE)) return 1;
  model_say(model, "The SMs are idle for %.0f%% of it, while a few blocks run on after the rest.",
            100 * (1 - model->load[COUNTER_SM_ACTIVE]));
  return model_bounded(model, PIPES | MEMORY);
}

// While warps only wait, the pace grows with their number.
double rule_occupancy(struct kernel_model *model) {
  const struct kernel *kernel = model->kernel;
  double now = fmin(kernel->occupancy.theoretical, kernel->occupancy.grid_limit);
  if (!model_is(model, BUDGET_LATENCY) || !(now <= LOW_OCCUPANCY)) return 1;
  model_say(model, "Its warps fill %.0f%% of the SMs' slots, too few to hide their waits. ",
            100 * now);
  if (now < kernel->occupancy.theoretical) {
    model_say(model, "Launch more threads, with less work for each.");
    return fmax(model_bounded(model, PIPES | MEMORY), now / kernel->occupancy.theoretical);
  }
  struct config roomier = *kernel->config;
  double then = occupancy_ease(model->device, &roomier);
  int64_t shared = config_shared_bytes(&roomier);
  const char *joint = "";
  model_say(model, "They would fill %.0f%% with", 100 * then);
  if (roomier.block_x != kernel->config->block_x)
    model_say(model, " blocks of %" PRId64 " threads", roomier.block_x), joint = " and";
  if (shared != config_shared_bytes(kernel->config))
    model_say(model, "%s at most %" PRId64 " KiB of shared memory a block", joint, shared / 1024),
        joint = " and";
  if (roomier.registers != kernel->config->registers)
    model_say(model, "%s at most %" PRId64 " registers a thread (set launch bounds)", joint,
              roomier.registers);
  model_say(model, ".");
  return roomier.registers != kernel->config->registers
             ? fmax(model_bounded(model, PIPES | MEMORY), now / then)
             : time_eased(now / then, model_load_time(model), WAITING_SHARPNESS);
}

// Idle lanes cost as many instructions as busy ones.
static double fill_lanes(struct kernel_model *model, double filled) {
  bool in_proportion = model_limited_by(model, PIPES);
  model_scale(model, PIPES, filled);
  return in_proportion ? model_relieved(model) : fmax(model_bounded(model, PIPES | MEMORY), filled);
}

static double block_fill(const struct kernel_model *model) {
  return (double)config_threads(model->kernel->config) /
         (model_warps(model) * (double)model->device->warp_size);
}

double rule_partial_warps(struct kernel_model *model) {
  if (model_is(model, BUDGET_BANDWIDTH)) return 1;
  model_say(model, "Its blocks of %" PRId64 " threads take %.0f lanes each.",
            config_threads(model->kernel->config),
            model_warps(model) * (double)model->device->warp_size);
  return fill_lanes(model, block_fill(model));
}

double rule_divergence(struct kernel_model *model) {
  double filled = model->load[COUNTER_LANES] / model->load[COUNTER_ISSUE] / block_fill(model);
  if (!model_limited_by(model, PIPES & ~BIT(TENSOR)) || !(filled <= 1 - IDLE_LANES)) return 1;
  model_say(model,
            "Its threads branch apart, so that %.0f of a warp's %" PRId64 " do each instruction.",
            filled * (double)model->device->warp_size, model->device->warp_size);
  return fill_lanes(model, filled);
}
