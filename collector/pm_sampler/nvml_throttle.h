// Reads from the driver how long power or heat has throttled a GPU's clocks.
#ifndef COLLECTOR_PM_SAMPLER_NVML_THROTTLE_H
#define COLLECTOR_PM_SAMPLER_NVML_THROTTLE_H

#include "collector/protocol/messages.h"

// All zeroes is a valid start.
struct nvml_throttle {
  bool tried, too_late; // NVML is slow to start, which is not worth it for a single reading
  void *device;
  struct throttling first;
};

// The first call takes a baseline. Each call sets `since` to the totals since then, unless the
// driver does not report them.
void nvml_throttle_read(struct nvml_throttle *throttle, const char *uuid, struct throttling *since);

#endif
