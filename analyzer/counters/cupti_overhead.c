// To time a kernel, CUPTI has each warp run a few more instructions. Where a thread does little
// else, they would make a streaming kernel look limited by arithmetic. Replays run without them,
// which is how they were counted, on Hopper alone.
#include "analyzer/counters/cupti_overhead.h"

#include <math.h>

static const struct {
  enum counter counter;
  double added, peak; // instructions for each warp; and for each SM and cycle
} costs[] = {{COUNTER_ISSUE, 8, 4}, {COUNTER_INTEGER, 4, 2}};

void observer_subtract(const struct device *device, const struct config *config,
                       struct band *band) {
  double sm_cycles =
      band->rates.device[COUNTER_CYCLES] * (double)band->median_ns * (double)device->sm_count;
  if (device->compute_major != 9 || device->warp_size < 1 || !(sm_cycles > 0)) return;
  double warps = (double)config_blocks(config) * (double)config_warps(config, device);
  for (size_t i = 0; i < COUNT_OF(costs); i++) {
    double *share = &band->rates.own[costs[i].counter];
    *share = clamp_share(*share - warps * costs[i].added / (sm_cycles * costs[i].peak));
  }
}
