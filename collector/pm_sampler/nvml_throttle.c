// Uses NVML, which comes with the driver. A toolkit may lack its header, so the three functions are
// declared here.
#include "collector/pm_sampler/nvml_throttle.h"

#include "collector/protocol/record_clock.h"
#include "schema/base/array.h"

#include <dlfcn.h>

enum { POLICY_POWER, POLICY_THERMAL };

struct violation {
  unsigned long long reference_us, total_ns;
};

static int (*get_violation)(void *device, int policy, struct violation *violation);

static void *open_device(const char *uuid) {
  void *library = dlopen("libnvidia-ml.so.1", RTLD_NOW), *device = nullptr;
  if (!library) return nullptr;
  int (*initialize)(void) = dlsym(library, "nvmlInit_v2");
  int (*find)(const char *uuid, void **device) = dlsym(library, "nvmlDeviceGetHandleByUUID");
  get_violation = dlsym(library, "nvmlDeviceGetViolationStatus");
  return initialize && find && get_violation && !initialize() && !find(uuid, &device) ? device
                                                                                      : nullptr;
}

void nvml_throttle_read(struct nvml_throttle *throttle, const char *uuid,
                        struct throttling *since) {
  if (!throttle->tried && !throttle->too_late) throttle->device = open_device(uuid);
  throttle->tried = true;
  struct violation power, heat;
  if (!throttle->device || get_violation(throttle->device, POLICY_POWER, &power) ||
      get_violation(throttle->device, POLICY_THERMAL, &heat))
    return;
  struct throttling now = {clock_steady_ns(), (int64_t)power.total_ns, (int64_t)heat.total_ns},
                    *first = &throttle->first;
  if (!first->watched_ns) *first = now;
  int64_t watched_ns = now.watched_ns - first->watched_ns;
  *since = (struct throttling){watched_ns, MAX(0, MIN(now.power_ns - first->power_ns, watched_ns)),
                               MAX(0, MIN(now.heat_ns - first->heat_ns, watched_ns))};
}
