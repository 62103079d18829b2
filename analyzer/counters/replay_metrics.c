// Builds each replay's result from the named metrics in the trace. A metric that the chip lacks
// stays NaN, and so does every value that is derived from it.
#include "analyzer/counters/replay_metrics.h"

#include "analyzer/kernels/stalls.h"
#include "analyzer/kernels/thresholds.h"

#include <math.h>
#include <stdlib.h>
#include <string.h>

#define STALL_PREFIX "stall_"
// A hit rate up to this is taken as 100%, and a higher one as unknown.
#define HIGHEST_HIT_RATE 1.05

#define AT(name, member) {name, offsetof(struct replay_result, member)}
#define COUNTER_AT(unused, constant, name) AT(#name, counters[COUNTER_##constant]),
#define PRECISION_AT(constant, name, suffix, words)                                                \
  AT(#name suffix, operations[PRECISION_##constant]),
// clang-format off
static const struct {
  const char *name;
  size_t offset;
} metric_fields[] = {
  COUNTERS(COUNTER_AT, ) PRECISIONS(PRECISION_AT)
  AT("duration_ns", duration_ns), AT("local_bytes", local_bytes),
  AT("l2_write_bytes", l2_write_bytes),
  AT("global_sectors", global_sectors), AT("global_requests", global_requests),
  AT("bank_conflicts", bank_conflicts), AT("shared_wavefronts", shared_wavefronts),
  AT("global_bytes", global_bytes), AT("atomic_sectors", atomic_sectors),
  AT("atomic_unit", atomic_unit),
  AT("l1_hit_rate", l1_hit_rate), AT("l2_hit_rate", l2_hit_rate),
};
// clang-format on

static double *metric_field(struct replay_result *replay, size_t index) {
  return (double *)((char *)replay + metric_fields[index].offset);
}

// Stores one metric in the configuration's replay, which it creates if necessary. Ignores a name
// that it does not know.
static bool store_metric(struct catalog_config *config, const char *name, int64_t value) {
  if (!config->replay) {
    config->replay = calloc(1, sizeof *config->replay);
    if (!config->replay) return false;
    for (size_t i = 0; i < COUNT_OF(metric_fields); i++) *metric_field(config->replay, i) = NAN;
  }
  if (!strncmp(name, STALL_PREFIX, strlen(STALL_PREFIX)))
    return stalls_add(&config->replay->stalls, name + strlen(STALL_PREFIX), value);
  for (size_t i = 0; i < COUNT_OF(metric_fields); i++)
    if (!strcmp(name, metric_fields[i].name)) *metric_field(config->replay, i) = (double)value;
  return true;
}

// Hits and accesses are counted in different replay passes, so if there are few, their ratio is
// noise and can exceed 100%. The argument is in parts of SHARE_ONE.
static double hit_rate(double parts) {
  return parts <= SHARE_ONE * HIGHEST_HIT_RATE ? clamp_share(parts / SHARE_ONE) : NAN;
}

// Restoring memory between replay passes leaves dirty lines in the L2 cache, which are written back
// during the next pass. So DRAM writes beyond the kernel's own writes to L2 are subtracted.
static void drop_restored_bytes(struct replay_result *replay) {
  double *counters = replay->counters,
         excess = counters[COUNTER_WRITE_BYTES] - replay->l2_write_bytes;
  if (!(excess > 0)) return;
  double parts = counters[COUNTER_DRAM] * excess /
                 (counters[COUNTER_READ_BYTES] + counters[COUNTER_WRITE_BYTES]);
  replay->flush_ns = replay->duration_ns * fmin(parts / SHARE_ONE, 1);
  counters[COUNTER_DRAM] -= parts;
  counters[COUNTER_WRITE_BYTES] -= excess;
}

static void derive_metrics(struct replay_result *replay) {
  drop_restored_bytes(replay);
  stalls_conclude(&replay->stalls);
  replay->l1_hit_rate =
      replay->global_sectors + replay->local_bytes == 0 ? NAN : hit_rate(replay->l1_hit_rate);
  replay->l2_hit_rate = hit_rate(replay->l2_hit_rate);
  replay->atomic_unit = clamp_share(replay->atomic_unit / SHARE_ONE);
  replay->used_share = replay->global_bytes / (32 * replay->global_sectors);
  replay->sectors_per_request = replay->global_sectors / replay->global_requests;
  replay->conflict_share = clamp_share(replay->bank_conflicts / replay->shared_wavefronts);
}

bool replays_read(const struct tables *tables, struct catalog_config *configs) {
  for (size_t id = 0; id < tables->of[TABLE_REPLAYS].count; id++) {
    const struct replay *row = tables_row(tables, TABLE_REPLAYS, (int64_t)id);
    if (!store_metric(&configs[row->config], tables_string(tables, row->metric), row->value))
      return false;
  }
  for (size_t id = 0; id < tables->of[TABLE_CONFIGS].count; id++)
    if (configs[id].replay) derive_metrics(configs[id].replay);
  return true;
}

double replays_busy_ns(const struct replay_result *replay, double usual_ns) {
  return fmin(fmax(usual_ns, replay->duration_ns - RAMP_NS - replay->flush_ns),
              replay->duration_ns);
}

// Returns how many times as long as the replay a launch may take and still count as the same work.
// A launch that is slower than its lower clock explains is doing different work.
static double max_slowdown(const struct device *device, const struct cluster *cluster) {
  double clock_ratio = (double)device->sm_clock_khz / 1e6 / cluster->rates.device[COUNTER_CYCLES];
  return clock_ratio > 0 ? fmin(GAP_RATIO * fmax(clock_ratio, 1), REPLAY_DURATION_RATIO)
                         : REPLAY_DURATION_RATIO;
}

bool replays_rates(const struct kernel *kernel, const struct device *device,
                   const struct cluster *cluster, struct rates *rates) {
  const struct replay_result *replay = kernel->replay;
  if (!replay || !(replay->duration_ns > 0) || !cluster->durations->median_ns) return false;
  double median_ns = (double)cluster->durations->median_ns,
         busy_ns = replays_busy_ns(replay, median_ns);
  // Concurrent kernels can slow a launch by any amount, so the upper limit does not apply to them.
  if (busy_ns > REPLAY_DURATION_RATIO * median_ns ||
      (median_ns > max_slowdown(device, cluster) * busy_ns && !is_concurrent(kernel->stats)))
    return false;
  *rates = cluster->rates;
  for (enum counter counter = 0; counter < COUNTER_COUNT; counter++)
    rates->own[counter] =
        replay->counters[counter] * (counter < COUNTER_FIRST_AMOUNT
                                         ? replay->duration_ns / busy_ns / SHARE_ONE
                                         : 1 / median_ns);
  rates->lone_occupancy = rates->own[COUNTER_WARPS] / rates->own[COUNTER_SM_ACTIVE];
  rates->seen_ns += median_ns;
  rates->uncertainty = 0;
  rates->slices_seen = 1;
  return true;
}
