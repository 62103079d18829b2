// Asks CUPTI for the same activity records as gpucollect, and throws them away. If FLOOR_CALLBACKS
// is set it takes the same callbacks too, and does nothing in them. What a program loses to this,
// as its CUDA_INJECTION64_PATH, is CUPTI's own cost.
#include "collector/inject/activity.h"
#include "collector/inject/subscription.h"
#include "schema/array.h"

#include <stdlib.h>

int InitializeInjection(void);

static void lend(uint8_t **buffer, size_t *size, size_t *max_records) {
  *buffer = malloc(*size = 1 << 20);
  *max_records = 0;
}

static void discard(CUcontext context, uint32_t stream, uint8_t *buffer, size_t size, size_t used) {
  free(buffer);
}

static void ignore(void *unused, CUpti_CallbackDomain domain, CUpti_CallbackId id,
                   const void *data) {}

int InitializeInjection(void) {
  static const CUpti_ActivityKind kinds[] = {ACTIVITY_KINDS};
  static const struct call_rule *rules[MAX_CALLBACK_ID];
  struct error error;
  if (!nvidia_load_cupti(FOR_STALLS, &error) ||
      (getenv("FLOOR_CALLBACKS") && !subscription_start(ignore, rules, &error)) ||
      cupti.cuptiActivityRegisterCallbacks(lend, discard))
    abort();
  for (size_t i = 0; i < COUNT_OF(kinds); i++)
    if (cupti.cuptiActivityEnable(kinds[i])) abort();
  return 1;
}
