// Asks CUPTI for what gpucollect does, and discards it all. With this as CUDA_INJECTION64_PATH, a
// program's slowdown is CUPTI's own cost. FLOOR is one of:
//   records     the activity records
//   callbacks   those, and the callbacks
//   off_period  the callbacks with the records off, as between light mode's capture windows. The
//               records are first on twice, as enabling them in a live context has a lasting cost
#include "collector/inject/trace/activity.h"
#include "collector/inject/trace/driver_callbacks.h"
#include "schema/base/array.h"

#include <stdlib.h>
#include <string.h>

int InitializeInjection(void);

static _Atomic int calls_until_off;
enum { WINDOW_CALLS = 2000 };

static void lend(uint8_t **buffer, size_t *size, size_t *max_records) {
  *buffer = malloc(*size = 1 << 20);
  *max_records = 0;
}

static void discard(CUcontext context, uint32_t stream, uint8_t *buffer, size_t size, size_t used) {
  free(buffer);
}

static void switch_records(CUptiResult (*call)(CUpti_ActivityKind)) {
  static const CUpti_ActivityKind kinds[] = {ACTIVITY_KINDS};
  for (size_t i = 0; i < COUNT_OF(kinds); i++)
    if (call(kinds[i])) abort();
}

static void on_callback(void *unused, CUpti_CallbackDomain domain, CUpti_CallbackId id,
                        const void *data) {
  if (!calls_until_off || domain != CUPTI_CB_DOMAIN_DRIVER_API) return;
  int left = --calls_until_off;
  if (left % WINDOW_CALLS == 0)
    switch_records(left == WINDOW_CALLS ? cupti.cuptiActivityEnable : cupti.cuptiActivityDisable);
}

int InitializeInjection(void) {
  static struct driver_callbacks callbacks;
  const char *mode = getenv("FLOOR") ?: "records";
  struct error error;
  calls_until_off = strcmp(mode, "off_period") ? 0 : 3 * WINDOW_CALLS - 1;
  if (!loader_load_driver(&error) || !loader_load_cupti(FOR_PC_SAMPLING, nullptr, &error) ||
      (strcmp(mode, "records") != 0 &&
       !driver_callbacks_subscribe(&callbacks, on_callback, &error)) ||
      cupti.cuptiActivityRegisterCallbacks(lend, discard))
    abort();
  switch_records(cupti.cuptiActivityEnable);
  return 1;
}
