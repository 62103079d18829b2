// Corrects PM samples for the instructions that CUPTI makes each warp run to time a kernel.
//
// If a thread does little else, these instructions would make a streaming kernel look
// compute-bound. They were counted by comparing PM samples with kernel replays, which run without
// them.
#include "analyzer/counters/cupti_overhead.h"

#include "analyzer/model/chips.h"

// The peak rates, in warp instructions per SM per cycle.
enum { PEAK_ISSUE = 4, PEAK_INTEGER = 2 };

void cupti_overhead_subtract(const struct device *device, const struct config *config,
                             struct cluster *cluster) {
  double sm_cycles = cluster->rates.device[COUNTER_CYCLES] * (double)cluster->durations->median_ns *
                     (double)device->sm_count;
  const struct chip_measurements *measured = chip_of(device)->measured;
  if (!measured || device->warp_size < 1 || !(sm_cycles > 0)) return;
  double warps = (double)config_blocks(config) * (double)config_warps(config, device);
  double *own = cluster->rates.own;
  own[COUNTER_ISSUE] = clamp_share(own[COUNTER_ISSUE] -
                                   warps * measured->added_instructions / (sm_cycles * PEAK_ISSUE));
  own[COUNTER_INTEGER] =
      clamp_share(own[COUNTER_INTEGER] -
                  warps * measured->added_integer_instructions / (sm_cycles * PEAK_INTEGER));
}
