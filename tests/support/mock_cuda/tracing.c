// CUPTI's callbacks and activity records.
#include "tests/support/mock_cuda/mock_cuda.h"

#include <stdatomic.h>
#include <stdlib.h>
#include <string.h>

// Every record takes one slot, however long it is.
union slot {
  CUpti_Activity any;
  CUpti_ActivityKernel9 kernel;
};

static _Atomic(CUpti_CallbackFunc) subscriber_function;
static void *_Atomic subscriber_data;
static bool enabled[CUPTI_CB_DOMAIN_SIZE][CALL_OF_A_LATER_DRIVER];
static atomic_bool recording[CUPTI_ACTIVITY_KIND_COUNT];
static _Atomic(CUpti_BuffersCallbackRequestFunc) request_buffer;
static _Atomic(CUpti_BuffersCallbackCompleteFunc) complete_buffer;
static atomic_size_t dropped_records;

static pthread_mutex_t buffers_lock = PTHREAD_MUTEX_INITIALIZER,
                       flush_lock = PTHREAD_MUTEX_INITIALIZER;
// Oldest first. Each is withheld until all its records have ended.
static ARRAY(struct buffer {
  uint8_t *bytes;
  size_t size;
  size_t used;
  int64_t end_ns;
}) buffers;

CUptiResult cuptiGetVersion(uint32_t *version) {
  MAY_FAIL();
  *version = mock_version();
  return CUPTI_SUCCESS;
}

CUptiResult cuptiGetTimestamp(uint64_t *timestamp) {
  MAY_FAIL();
  *timestamp = (uint64_t)record_clock_ns();
  return CUPTI_SUCCESS;
}

// A node is a mock kernel.
CUptiResult cuptiGetGraphNodeId(CUgraphNode node, uint64_t *nodeId) {
  MAY_FAIL();
  *nodeId = (uintptr_t)node;
  return CUPTI_SUCCESS;
}

CUptiResult cuptiGetResultString(CUptiResult result, const char **str) {
  *str = "A_MOCK_ERROR";
  return CUPTI_SUCCESS;
}

CUptiResult cuptiSubscribe(CUpti_SubscriberHandle *subscriber, CUpti_CallbackFunc callback,
                           void *userdata) {
  MAY_FAIL();
  if (subscriber_function) return CUPTI_ERROR_MULTIPLE_SUBSCRIBERS_NOT_SUPPORTED;
  subscriber_data = userdata;
  subscriber_function = callback;
  return CUPTI_SUCCESS;
}

CUptiResult cuptiUnsubscribe(CUpti_SubscriberHandle subscriber) {
  MAY_FAIL();
  subscriber_function = nullptr;
  return CUPTI_SUCCESS;
}

CUptiResult cuptiEnableCallback(uint32_t enable, CUpti_SubscriberHandle subscriber,
                                CUpti_CallbackDomain domain, CUpti_CallbackId cbid) {
  MAY_FAIL();
  if (cbid == CALL_OF_A_LATER_DRIVER) return CUPTI_ERROR_INVALID_PARAMETER;
  enabled[domain][cbid] = enable;
  return CUPTI_SUCCESS;
}

CUptiResult cuptiGetCallbackName(CUpti_CallbackDomain domain, uint32_t cbid, const char **name) {
  MAY_FAIL();
#define NAME(call) [CUPTI_DRIVER_TRACE_CBID_##call] = #call
  static const char *const names[] = {NAME(cuLaunchKernel),
                                      NAME(cuGraphInstantiateWithFlags),
                                      NAME(cuStreamCreate),
                                      NAME(cuEventCreate),
                                      NAME(cuEventElapsedTime),
                                      NAME(cuMemPoolCreate),
                                      NAME(cuMemCreate),
                                      [CALL_RECAPTURE] = "cuStreamBeginRecaptureToGraph",
                                      [CALL_OF_A_LATER_DRIVER] = "cuLaunchHostFunc_v9",
                                      NAME(cuGraphLaunch),
                                      NAME(cuMemcpyDtoH_v2),
                                      NAME(cuMemHostAlloc),
                                      NAME(cuMemAllocManaged),
                                      NAME(cuCtxEnablePeerAccess),
                                      NAME(cuStreamBeginCapture_v2),
                                      NAME(cuStreamEndCapture),
                                      NAME(cuMemcpyHtoD_v2),
                                      NAME(cuCtxSynchronize),
                                      NAME(cuGreenCtxCreate),
                                      NAME(cuProfilerStart),
                                      NAME(cuProfilerStop),
                                      NAME(cuDevicePrimaryCtxRetain),
                                      NAME(cuDevicePrimaryCtxReset_v2)};
  *name = cbid < COUNT_OF(names) ? names[cbid] : nullptr;
  return *name ? CUPTI_SUCCESS : CUPTI_ERROR_INVALID_PARAMETER;
}

void tracing_callback(CUpti_CallbackDomain domain, CUpti_CallbackId id, void *data) {
  CUpti_CallbackFunc function = subscriber_function;
  if (function && enabled[domain][id]) function(subscriber_data, domain, id, data);
}

bool tracing_is_on(void) {
  return subscriber_function || recording[CUPTI_ACTIVITY_KIND_CONCURRENT_KERNEL];
}

bool tracing_records(CUpti_ActivityKind kind) { return recording[kind]; }

CUptiResult cuptiActivityRegisterCallbacks(CUpti_BuffersCallbackRequestFunc funcBufferRequested,
                                           CUpti_BuffersCallbackCompleteFunc funcBufferCompleted) {
  MAY_FAIL();
  request_buffer = funcBufferRequested;
  complete_buffer = funcBufferCompleted;
  return CUPTI_SUCCESS;
}

CUptiResult cuptiActivityEnable(CUpti_ActivityKind kind) {
  MAY_FAIL();
  recording[kind] = true;
  return CUPTI_SUCCESS;
}

CUptiResult cuptiActivityDisable(CUpti_ActivityKind kind) {
  MAY_FAIL();
  recording[kind] = false;
  return CUPTI_SUCCESS;
}

CUptiResult
cuptiActivityConfigureUnifiedMemoryCounter(CUpti_ActivityUnifiedMemoryCounterConfig *config,
                                           uint32_t count) {
  MAY_FAIL();
  return CUPTI_SUCCESS;
}

static struct buffer *buffer_with_room(void) {
  struct buffer *last = buffers.count ? &buffers.items[buffers.count - 1] : nullptr, fresh = {};
  if (last && last->used + sizeof(union slot) <= last->size) return last;
  size_t most;
  request_buffer(&fresh.bytes, &fresh.size, &most);
  if (!fresh.bytes) return nullptr;
  if (!ARRAY_PUSH(&buffers, fresh)) abort();
  return &buffers.items[buffers.count - 1];
}

void tracing_add(const void *record, size_t size, int64_t end_ns) {
  if (!recording[((const CUpti_Activity *)record)->kind]) return;
  pthread_mutex_lock(&buffers_lock);
  struct buffer *buffer = buffer_with_room();
  if (buffer) {
    memcpy(buffer->bytes + buffer->used, record, size);
    buffer->used += sizeof(union slot);
    buffer->end_ns = MAX(buffer->end_ns, end_ns);
  }
  dropped_records += !buffer;
  pthread_mutex_unlock(&buffers_lock);
}

// Takes the oldest buffer, if its work has ended by then.
static bool take(struct buffer *buffer, int64_t by_ns) {
  pthread_mutex_lock(&buffers_lock);
  bool ready = buffers.count && buffers.items->end_ns <= by_ns;
  if (ready) {
    *buffer = *buffers.items;
    memmove(buffers.items, buffers.items + 1, --buffers.count * sizeof *buffer);
  }
  pthread_mutex_unlock(&buffers_lock);
  return ready;
}

CUptiResult cuptiActivityFlushAll(uint32_t flag) {
  MAY_FAIL();
  int64_t by_ns = flag ? INT64_MAX : record_clock_ns();
  pthread_mutex_lock(&flush_lock);
  for (struct buffer buffer; take(&buffer, by_ns);)
    complete_buffer(nullptr, 0, buffer.bytes, buffer.size, buffer.used);
  pthread_mutex_unlock(&flush_lock);
  return CUPTI_SUCCESS;
}

// Real records come in no particular order, so the mock returns them in reverse.
CUptiResult cuptiActivityGetNextRecord(uint8_t *buffer, size_t validBufferSizeBytes,
                                       CUpti_Activity **record) {
  MAY_FAIL();
  uint8_t *after = (uint8_t *)*record ?: buffer + validBufferSizeBytes;
  if (after == buffer) return CUPTI_ERROR_MAX_LIMIT_REACHED;
  *record = (CUpti_Activity *)(after - sizeof(union slot));
  return CUPTI_SUCCESS;
}

CUptiResult cuptiActivityGetNumDroppedRecords(CUcontext context, uint32_t streamId,
                                              size_t *dropped) {
  MAY_FAIL();
  *dropped = getenv("MOCK_DROPS") ? 7 : atomic_exchange(&dropped_records, 0);
  return CUPTI_SUCCESS;
}
