// Computes a kernel's roofline from its replay or its PM samples. Rates are per nanosecond, which
// is the same as GFLOP/s or GB/s.
#include "analyzer/kernels/roofline.h"

#include "analyzer/chips/peaks.h"
#include "analyzer/counters/replay_metrics.h"
#include "analyzer/kernels/thresholds.h"

#include <math.h>

// Below this share of its peak, activity in the FP16 or tensor pipe is taken as incidental.
#define MIN_SIGNIFICANT_SHARE 0.05

// Returns the SM clock in GHz as sampled while the kernel ran, or else the device's highest.
static double clock_of(const struct kernel *kernel, const struct device *device) {
  double cycles = 0, seen_ns = 0;
  for (const struct cluster *cluster = kernel->clusters;
       cluster < kernel->clusters + kernel->cluster_count; cluster++) {
    if (!(cluster->rates.device[COUNTER_CYCLES] > 0)) continue;
    cycles += cluster->rates.seen_ns * cluster->rates.device[COUNTER_CYCLES];
    seen_ns += cluster->rates.seen_ns;
  }
  return seen_ns > 0                ? cycles / seen_ns
         : device->sm_clock_khz > 0 ? (double)device->sm_clock_khz / 1e6
                                    : NAN;
}

// Completes a roofline from the DRAM throughput and `share`, the pipe's share of its peak. If the
// pipe's absolute peak is not known, the shares are still valid.
static struct roofline complete_roofline(struct roofline roofline, double share,
                                         double dram_gb_per_s, const struct gpu *device) {
  double dram_share = dram_gb_per_s / device->peak_dram_gb_per_s;
  if (isnan(share) || isnan(dram_share)) return (struct roofline){};
  roofline.pipe_share = share, roofline.dram_share = dram_share;
  roofline.gflops = share * roofline.peak_gflops;
  roofline.flops_per_byte = roofline.gflops / dram_gb_per_s;
  roofline.ridge_flops_per_byte = roofline.peak_gflops / device->peak_dram_gb_per_s;
  roofline.under_dram_roof = dram_share > share;
  roofline.share_of_roof = clamp_share(fmax(share, dram_share));
  return roofline;
}

// Chooses the pipe that is nearest its peak. The tensor cores' peak depends on the instruction and
// on sparsity, so it is derived from the replay: it is the rate of operations, divided by the share
// of cycles in which the tensor cores were busy.
static struct roofline from_replay(const struct kernel *kernel, const struct gpu *device) {
  const struct replay_result *replay = kernel->replay;
  const double *operations = replay->operations, *counters = replay->counters;
  double busy_ns = replays_busy_ns(replay, (double)kernel->stats->median_ns), highest_share = -1,
         tensor = 0;
  struct roofline roofline = {.basis = BASIS_EXACT, .clock_ghz = clock_of(kernel, device->device)};
  for (enum precision precision = PRECISION_FIRST_TENSOR; precision < PRECISION_COUNT; precision++)
    tensor += fmax(operations[precision], 0);
  double tensor_share = counters[COUNTER_TENSOR] / SHARE_ONE;
  // If the tensor cores were busy with a data type that is not counted, no pipe can be named.
  if (tensor == 0 && tensor_share >= MIN_SIGNIFICANT_SHARE && !(operations[PRECISION_FP16] > 0))
    return (struct roofline){};
  for (enum precision precision = 0; precision < PRECISION_COUNT; precision++) {
    double peak = precision < PRECISION_FIRST_TENSOR
                      ? peaks_of_pipe(device->device, precision, roofline.clock_ghz)
                      : tensor / replay->duration_ns / tensor_share;
    double share = operations[precision] / busy_ns / peak;
    // Compilers load constants with an FP16 instruction, so light use of that pipe means nothing.
    if (!(share > highest_share) || !isfinite(peak) ||
        (precision == PRECISION_FP16 && share < MIN_SIGNIFICANT_SHARE))
      continue;
    highest_share = share;
    roofline.precision = precision;
    roofline.peak_gflops = peak;
  }
  roofline.known = highest_share >= 0;
  return complete_roofline(roofline, highest_share,
                           (counters[COUNTER_READ_BYTES] + counters[COUNTER_WRITE_BYTES]) / busy_ns,
                           device);
}

// PM samples count a pipe's instructions, but not the operations in them. Counting each as a
// multiply-add gives an upper bound. Samples do not reveal the tensor cores' precision, so their
// absolute peak stays unknown.
static struct roofline from_samples(const struct kernel *kernel, const double own[COUNTER_COUNT],
                                    const struct gpu *device) {
  struct roofline roofline = {
      true, BASIS_SAMPLED, own[COUNTER_FP64] > own[COUNTER_FP32] ? PRECISION_FP64 : PRECISION_FP32,
      .clock_ghz = clock_of(kernel, device->device)};
  double share = fmax(own[COUNTER_FP32], own[COUNTER_FP64]);
  if (own[COUNTER_TENSOR] > share) {
    roofline.precision = PRECISION_SOME_TENSOR;
    roofline.peak_gflops = NAN;
    share = own[COUNTER_TENSOR];
  } else if (isnan(own[COUNTER_TENSOR] + own[COUNTER_FP32] + own[COUNTER_FP64])) {
    return (struct roofline){};
  } else {
    roofline.peak_gflops = peaks_of_pipe(device->device, roofline.precision, roofline.clock_ghz);
    // Idle lanes do no work.
    share *= fmin(own[COUNTER_LANES] / own[COUNTER_ISSUE], 1);
  }
  return complete_roofline(roofline, clamp_share(share),
                           own[COUNTER_READ_BYTES] + own[COUNTER_WRITE_BYTES], device);
}

struct roofline roofline_of(const struct kernel *kernel, const double rates[COUNTER_COUNT],
                            const struct gpu *device) {
  struct roofline exact = kernel->replay ? from_replay(kernel, device) : (struct roofline){};
  // A concurrent kernel's sampled distance from the roof is caused by the other kernels.
  return exact.known || is_concurrent(kernel->stats) ? exact : from_samples(kernel, rates, device);
}
