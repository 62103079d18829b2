// Means over the bands whose rates can be used, and what follows from them.
#include "analyzer/kernels/utilization.h"

#include "analyzer/kernels/budget.h"
#include "analyzer/kernels/roofline.h"
#include "analyzer/kernels/thresholds.h"

#include <math.h>

// Unknown unless those bands hold enough of the kernel's time.
static struct rates overall_rates(const struct kernel *kernel) {
  struct rates mean = {0};
  double weights = 0;
  for (const struct band *band = kernel->bands; band < kernel->bands + kernel->band_count; band++) {
    mean.seen_ns += band->rates.seen_ns;
    if (!band->measured) continue;
    for (enum counter counter = 0; counter < COUNTER_COUNT; counter++)
      mean.own[counter] += band->time_share * band->rates.own[counter];
    mean.lone_occupancy += band->time_share * band->rates.lone_occupancy;
    mean.uncertainty += band->time_share * band->rates.uncertainty;
    weights += band->time_share;
  }
  if (weights < ENOUGH_TIME) weights = NAN;
  for (enum counter counter = 0; counter < COUNTER_COUNT; counter++) mean.own[counter] /= weights;
  mean.lone_occupancy /= weights;
  mean.uncertainty /= weights;
  return mean;
}

static void set_fill(struct kernel *kernel, const struct device *device,
                     const struct rates *rates) {
  double sms = (double)device->sm_count, blocks = (double)config_blocks(kernel->config);
  // An SM is active once however many kernels share it, so beside others this cannot be unmixed.
  double active = is_crowded(kernel) ? NAN : rates->own[COUNTER_SM_ACTIVE];
  // With few SMs active, the little that leaks in from neighbours would swamp the ratio.
  double achieved = active > 10 * rates->uncertainty && budget_fill_limit(kernel, device) > 0.1
                        ? rates->own[COUNTER_WARPS] / active
                        : rates->lone_occupancy;
  kernel->occupancy.achieved = achieved > kernel->occupancy.theoretical
                                   ? kernel->occupancy.theoretical
                                   : clamp_share(achieved);
  kernel->sm_active =
      isnan(active) ? NAN : fmin(clamp_share(active), budget_fill_limit(kernel, device));
  double used = isnan(active) ? blocks / (sms * ceil(blocks / sms)) : kernel->sm_active;
  kernel->serial_fraction = sms > 1 ? clamp_share((1 - used) / (1 - 1 / sms)) : NAN;
}

// A band that was not measured may do the same work slowly, or more work, so it is left out.
static double bytes_per_launch(const struct kernel *kernel) {
  const struct config *config = kernel->config;
  double bytes = 0, launches = 0;
  for (const struct band *band = kernel->bands; band < kernel->bands + kernel->band_count; band++) {
    if (!band->measured) continue;
    bytes += (band->rates.own[COUNTER_READ_BYTES] + band->rates.own[COUNTER_WRITE_BYTES]) *
             band->time_share * (double)config->total_ns;
    launches += band->launch_share * (double)(config->launches - config->untimed_launches);
  }
  return round(bytes / launches);
}

static void describe_band(const struct kernel *kernel, struct band *band) {
  band->coverage =
      clamp_share(band->rates.seen_ns / (band->time_share * (double)kernel->traced_ns));
  band->uncertainty = band->measured ? band->rates.uncertainty : NAN;
  band->throughput =
      band->measured ? budget_throughput(band->rates.own) : (struct throughput){NAN, NAN, NAN, NAN};
}

void usage_describe(struct kernel *kernel, const struct device_result *device) {
  for (size_t i = 0; i < kernel->band_count; i++) describe_band(kernel, &kernel->bands[i]);
  struct rates rates = overall_rates(kernel);
  kernel->coverage = clamp_share(rates.seen_ns / (double)kernel->traced_ns);
  kernel->uncertainty = rates.uncertainty;
  kernel->throughput = budget_throughput(rates.own);
  kernel->dram_gb_per_s = rates.own[COUNTER_READ_BYTES] + rates.own[COUNTER_WRITE_BYTES];
  kernel->dram_bytes_per_launch = isnan(kernel->dram_gb_per_s) ? NAN : bytes_per_launch(kernel);
  kernel->dram_read_share = rates.own[COUNTER_READ_BYTES] / kernel->dram_gb_per_s;
  set_fill(kernel, device->device, &rates);
  kernel->roofline = roofline_of(kernel, rates.own, device);
}
