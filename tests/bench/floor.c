// Asks CUPTI for the same activity records as gpucollect, and throws them away. What a program
// loses to this, as its CUDA_INJECTION64_PATH, is CUPTI's own cost.
#include "collector/nvidia.h"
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

int InitializeInjection(void) {
  static const CUpti_ActivityKind kinds[] = {
      CUPTI_ACTIVITY_KIND_CONCURRENT_KERNEL, CUPTI_ACTIVITY_KIND_MEMCPY,
      CUPTI_ACTIVITY_KIND_MEMCPY2, CUPTI_ACTIVITY_KIND_MEMSET};
  struct error error;
  if (!nvidia_load_cupti(FOR_STALLS, &error) || cupti.cuptiActivityRegisterCallbacks(lend, discard))
    abort();
  for (size_t i = 0; i < COUNT_OF(kinds); i++)
    if (cupti.cuptiActivityEnable(kinds[i])) abort();
  return 1;
}
