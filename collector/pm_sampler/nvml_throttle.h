// For how long power or heat has held a GPU's clocks down, by the driver's own count.
#ifndef COLLECTOR_PM_SAMPLER_NVML_THROTTLE_H
#define COLLECTOR_PM_SAMPLER_NVML_THROTTLE_H

#include "collector/protocol/messages.h"

// All zeroes is a valid start.
struct nvml_throttle {
  bool tried, too_late; // starting takes a while, which is not worth it for a single reading
  void *device;
  struct throttling first;
};

// The first call starts the watch. Later ones set `since`, unless the driver does not tell.
void nvml_throttle_read(struct nvml_throttle *throttle, const char *uuid, struct throttling *since);

#endif
