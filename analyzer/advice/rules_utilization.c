// Work that leaves SMs, warp slots or lanes empty.
#include "analyzer/advice/rules.h"

#include "analyzer/kernels/occupancy.h"

#include <inttypes.h>

#define NOTABLE_IDLE 0.20
#define LIKE_GEOMETRY 0.10
#define LOW_OCCUPANCY 0.50
#define IDLE_LANES 0.25

// The share of the SMs' time that they have no work, other than while the kernel starts and ends.
static double idle_share(const struct patient *patient) {
  return is_crowded(patient->kernel)
             ? NAN
             : 1 - patient->load[COUNTER_SM_ACTIVE] - RAMP_NS / (double)patient->band->median_ns;
}

// The share that equal blocks, dealt evenly, would keep busy.
static double even_fill(const struct patient *patient) {
  double waves = (double)config_blocks(patient->kernel->config) / (double)patient->device->sm_count;
  return waves / ceil(waves);
}

// Spreading the work gains in proportion only if the SMs that have it are at full pace.
static double spread(struct patient *patient) {
  double active = patient->load[COUNTER_SM_ACTIVE];
  if (isnan(active)) return fmax(patient_bounded(patient, 0), even_fill(patient));
  double warps = (double)config_blocks(patient->kernel->config) * patient_warps(patient);
  if (patient->kernel->function->library || patient_busiest(patient, IN_SM) < NEAR_PEAK * active ||
      warps < 4 * (double)patient->device->sm_count)
    return patient_bounded(patient, PIPES | MEMORY);
  return time_eased(fmax(active, patient_busiest(patient, IN_SM) / REACHABLE_PIPE),
                    patient_memory_time(patient), BUDGETS_SHARPNESS);
}

double rule_small_grid(struct patient *patient) {
  int64_t blocks = config_blocks(patient->kernel->config), sms = patient->device->sm_count;
  if (blocks >= sms || is_crowded(patient->kernel) || 1 - even_fill(patient) < NOTABLE_IDLE)
    return 1;
  patient_say(patient, "Its grid has %" PRId64 " block%s for %" PRId64 " SMs.", blocks,
              blocks == 1 ? "" : "s", sms);
  return spread(patient);
}

double rule_last_wave(struct patient *patient) {
  double fill = even_fill(patient), active = patient->load[COUNTER_SM_ACTIVE];
  int64_t blocks = config_blocks(patient->kernel->config), sms = patient->device->sm_count;
  // Blocks that mostly wait take as long together on an SM as alone, so a wave is all that fit.
  int64_t wave = sms * MAX(patient->kernel->occupancy.blocks_per_sm, 1),
          waves = howmany(blocks, wave);
  double last = fmin((double)(blocks - (waves - 1) * wave) / (double)sms, 1),
         waiting_fill = ((double)waves - 1 + last) / (double)waves;
  if (isnan(active) ? is_crowded(patient->kernel) || 1 - fill < UNDERFILLED_IDLE
                    : !(idle_share(patient) >= NOTABLE_IDLE) ||
                          fmin(fill, waiting_fill) - active > LIKE_GEOMETRY)
    return 1;
  patient_say(patient,
              "Its %" PRId64 " blocks on %" PRId64 " SMs leave a last wave of %" PRId64
              ", in which the other SMs are idle.",
              blocks, sms, blocks % sms);
  return spread(patient);
}

double rule_stragglers(struct patient *patient) {
  if (!(idle_share(patient) >= NOTABLE_IDLE)) return 1;
  patient_say(patient,
              "The SMs are idle for %.0f%% of it, while a few blocks run on after the rest.",
              100 * (1 - patient->load[COUNTER_SM_ACTIVE]));
  return patient_bounded(patient, PIPES | MEMORY);
}

// While warps only wait, the pace grows with their number.
double rule_occupancy(struct patient *patient) {
  const struct kernel *kernel = patient->kernel;
  double now = fmin(kernel->occupancy.theoretical, kernel->occupancy.grid_limit);
  if (!patient_is(patient, BUDGET_LATENCY) || !(now <= LOW_OCCUPANCY)) return 1;
  patient_say(patient, "Its warps fill %.0f%% of the SMs' slots, too few to hide their waits. ",
              100 * now);
  if (now < kernel->occupancy.theoretical) {
    patient_say(patient, "Launch more threads, with less work for each.");
    return fmax(patient_bounded(patient, PIPES | MEMORY), now / kernel->occupancy.theoretical);
  }
  struct config roomier = *kernel->config;
  double then = occupancy_ease(patient->device, &roomier);
  int64_t shared = config_shared_bytes(&roomier);
  const char *joint = "";
  patient_say(patient, "They would fill %.0f%% with", 100 * then);
  if (roomier.block_x != kernel->config->block_x)
    patient_say(patient, " blocks of %" PRId64 " threads", roomier.block_x), joint = " and";
  if (shared != config_shared_bytes(kernel->config))
    patient_say(patient, "%s at most %" PRId64 " KiB of shared memory a block", joint,
                shared / 1024),
        joint = " and";
  if (roomier.registers != kernel->config->registers)
    patient_say(patient, "%s at most %" PRId64 " registers a thread (set launch bounds)", joint,
                roomier.registers);
  patient_say(patient, ".");
  return roomier.registers != kernel->config->registers
             ? fmax(patient_bounded(patient, PIPES | MEMORY), now / then)
             : time_eased(now / then, patient_load_time(patient), WAITING_SHARPNESS);
}

// Idle lanes cost as many instructions as busy ones.
static double fill_lanes(struct patient *patient, double filled) {
  bool in_proportion = patient_limited_by(patient, PIPES);
  patient_scale(patient, PIPES, filled);
  return in_proportion ? patient_relieved(patient)
                       : fmax(patient_bounded(patient, PIPES | MEMORY), filled);
}

static double block_fill(const struct patient *patient) {
  return (double)config_threads(patient->kernel->config) /
         (patient_warps(patient) * (double)patient->device->warp_size);
}

double rule_partial_warps(struct patient *patient) {
  if (patient_is(patient, BUDGET_BANDWIDTH)) return 1;
  patient_say(patient, "Its blocks of %" PRId64 " threads take %.0f lanes each.",
              config_threads(patient->kernel->config),
              patient_warps(patient) * (double)patient->device->warp_size);
  return fill_lanes(patient, block_fill(patient));
}

double rule_divergence(struct patient *patient) {
  double filled = patient->load[COUNTER_LANES] / patient->load[COUNTER_ISSUE] / block_fill(patient);
  if (!patient_limited_by(patient, PIPES & ~BIT(TENSOR)) || !(filled <= 1 - IDLE_LANES)) return 1;
  patient_say(patient,
              "Its threads branch apart, so that %.0f of a warp's %" PRId64 " do each instruction.",
              filled * (double)patient->device->warp_size, patient->device->warp_size);
  return fill_lanes(patient, filled);
}
