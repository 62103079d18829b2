// Corrects PM samples for what starting and timing a kernel adds to them.
//
// CUPTI makes each warp run a few instructions to time the kernel.
// If a thread does little else, these instructions would make a streaming kernel look
// compute-bound. They were counted by comparing PM samples with kernel replays, which run without
// them.
#include "analyzer/counters/cupti_overhead.h"

#include "analyzer/chips/chips.h"

// The peak rates, in warp instructions per SM per cycle.
enum { PEAK_ISSUE = 4, PEAK_INTEGER = 2 };
// Starting a kernel keeps L2 busy for up to a microsecond, which would make a tiny one look bound
// by it. A kernel at that roof makes 0.17 requests or more for each SM and cycle, so its share of
// the peak is taken to be at most this multiple of those requests. That leaves a margin of three.
#define MOST_L2_SHARE_PER_REQUEST 18.0

void cupti_overhead_subtract(const struct device *device, const struct config *config,
                             struct cluster *cluster) {
  double sm_cycles = cluster->rates.device[COUNTER_CYCLES] * (double)cluster->durations->median_ns *
                     (double)device->sm_count;
  const struct chip_measurements *measured = chip_of(device)->measured;
  if (!measured || device->warp_size < 1 || !(sm_cycles > 0)) return;
  double warps = (double)config_blocks(config) * (double)config_warps(config, device);
  double *own = cluster->rates.own;
  if (own[COUNTER_L2_REQUESTS] > 0)
    own[COUNTER_L2] = MIN(own[COUNTER_L2], MOST_L2_SHARE_PER_REQUEST * own[COUNTER_L2_REQUESTS] *
                                               (double)cluster->durations->median_ns / sm_cycles);
  own[COUNTER_ISSUE] = clamp_share(own[COUNTER_ISSUE] -
                                   warps * measured->added_instructions / (sm_cycles * PEAK_ISSUE));
  own[COUNTER_INTEGER] =
      clamp_share(own[COUNTER_INTEGER] -
                  warps * measured->added_integer_instructions / (sm_cycles * PEAK_INTEGER));
}
