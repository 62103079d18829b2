// NVML's throttling counters. With MOCK_HOT set, the GPU is thermally throttled all the time.
#include "tests/support/mock_cuda/mock_cuda.h"

#include <stdlib.h>

int nvmlInit_v2(void);
int nvmlDeviceGetHandleByUUID(const char *uuid, void **device);
int nvmlDeviceGetViolationStatus(void *device, int policy, int64_t times[2]);

int nvmlInit_v2(void) { return 0; }
int nvmlDeviceGetHandleByUUID(const char *uuid, void **device) { return *device = board(), 0; }

int nvmlDeviceGetViolationStatus(void *device, int policy, int64_t times[2]) {
  times[0] = record_clock_ns() / MICROSECOND;
  times[1] = policy == 1 && getenv("MOCK_HOT") ? clock_steady_ns() : 0;
  return 0;
}
