// Averages the rates of a kernel's measured duration clusters, and derives its utilization from
// them.
#include "analyzer/kernels/utilization.h"

#include "analyzer/kernels/budget.h"
#include "analyzer/kernels/roofline.h"
#include "analyzer/kernels/thresholds.h"

#include <math.h>

// Weights each measured cluster by its time. The means are NaN unless those clusters cover enough
// of the kernel's time.
static struct rates overall_rates(const struct kernel *kernel) {
  struct rates mean = {};
  double weights = 0;
  for (const struct cluster *cluster = kernel->clusters;
       cluster < kernel->clusters + kernel->cluster_count; cluster++) {
    mean.seen_ns += cluster->rates.seen_ns - cluster->rates.shared_ns;
    if (!cluster->measured) continue;
    for (enum counter counter = 0; counter < COUNTER_COUNT; counter++)
      mean.own[counter] += cluster->durations->time_share * cluster->rates.own[counter];
    mean.lone_occupancy += cluster->durations->time_share * cluster->rates.lone_occupancy;
    mean.uncertainty += cluster->durations->time_share * cluster->rates.uncertainty;
    weights += cluster->durations->time_share;
  }
  if (weights < ENOUGH_TIME) weights = NAN;
  for (enum counter counter = 0; counter < COUNTER_COUNT; counter++) mean.own[counter] /= weights;
  mean.lone_occupancy /= weights;
  mean.uncertainty /= weights;
  return mean;
}

// Sets the achieved occupancy, the share of time that the SMs are active, and the serial fraction.
static void set_sm_utilization(struct kernel *kernel, const struct device *device,
                               const struct rates *rates) {
  double sms = (double)device->sm_count, blocks = (double)config_blocks(kernel->config);
  // An SM counts as active once, however many kernels share it, so this counter cannot be unmixed
  // for concurrent kernels.
  double active = is_concurrent(kernel->stats) ? NAN : rates->own[COUNTER_SM_ACTIVE];
  // If few SMs are active, small errors from neighbouring kernels would dominate this ratio. The
  // samples that saw only this kernel are then used instead.
  double achieved = active > 10 * rates->uncertainty && budget_fill_limit(kernel, device) > 0.1
                        ? rates->own[COUNTER_WARPS] / active
                        : rates->lone_occupancy;
  kernel->occupancy.achieved = achieved > kernel->occupancy.theoretical
                                   ? kernel->occupancy.theoretical
                                   : clamp_share(achieved);
  kernel->sm_active =
      isnan(active) ? NAN : fmin(clamp_share(active), budget_fill_limit(kernel, device));
  // Without the counter, assume blocks of equal length that are spread evenly over the SMs.
  double used = isnan(active) ? blocks / (sms * ceil(blocks / sms)) : kernel->sm_active;
  kernel->serial_fraction = sms > 1 ? clamp_share((1 - used) / (1 - 1 / sms)) : NAN;
}

// An unmeasured cluster is left out, because it may be doing either more work or the same work more
// slowly.
static double bytes_per_launch(const struct kernel *kernel) {
  const struct launch_totals *totals = &kernel->stats->whole_run;
  double bytes = 0, launches = 0;
  for (const struct cluster *cluster = kernel->clusters;
       cluster < kernel->clusters + kernel->cluster_count; cluster++) {
    if (!cluster->measured) continue;
    bytes += (cluster->rates.own[COUNTER_READ_BYTES] + cluster->rates.own[COUNTER_WRITE_BYTES]) *
             cluster->durations->time_share * (double)totals->total_ns;
    launches +=
        cluster->durations->launch_share * (double)(totals->launches - totals->untimed_launches);
  }
  return round(bytes / launches);
}

static void describe_cluster(const struct kernel *kernel, struct cluster *cluster) {
  cluster->coverage =
      clamp_share((cluster->rates.seen_ns - cluster->rates.shared_ns) /
                  (cluster->durations->time_share * (double)kernel->stats->traced.total_ns));
  cluster->uncertainty = cluster->measured ? cluster->rates.uncertainty : NAN;
  cluster->throughput = cluster->measured ? budget_throughput(cluster->rates.own)
                                          : (struct throughput){NAN, NAN, NAN, NAN};
}

void utilization_describe(struct kernel *kernel, const struct gpu *device) {
  for (size_t i = 0; i < kernel->cluster_count; i++) describe_cluster(kernel, &kernel->clusters[i]);
  struct rates rates = overall_rates(kernel);
  kernel->coverage = clamp_share(rates.seen_ns / (double)kernel->stats->traced.total_ns);
  kernel->uncertainty = rates.uncertainty;
  kernel->throughput = budget_throughput(rates.own);
  kernel->dram_gb_per_s = rates.own[COUNTER_READ_BYTES] + rates.own[COUNTER_WRITE_BYTES];
  kernel->dram_bytes_per_launch = isnan(kernel->dram_gb_per_s) ? NAN : bytes_per_launch(kernel);
  kernel->dram_read_share = rates.own[COUNTER_READ_BYTES] / kernel->dram_gb_per_s;
  set_sm_utilization(kernel, device->device, &rates);
  kernel->roofline = roofline_of(kernel, rates.own, device);
}
