// Turns CUPTI's records into messages.
#include "collector/inject/activity.h"

#include "collector/clock.h"
#include "collector/inject/buffers.h"
#include "collector/inject/link.h"
#include "collector/nvidia.h"

#include <stdatomic.h>

#define SEND_PATIENCE (500 * MILLISECOND)

static atomic_bool watching_faults;

// Without a carve-out, the older cache preference stands for one.
static int64_t carveout_percent(const CUpti_ActivityKernel9 *kernel) {
  if (kernel->isSharedMemoryCarveoutRequested)
    return kernel->sharedMemoryCarveoutRequested <= 100 ? kernel->sharedMemoryCarveoutRequested
                                                        : UNKNOWN;
  switch (kernel->cacheConfig.config.requested) {
  case CU_FUNC_CACHE_PREFER_SHARED: return 100;
  case CU_FUNC_CACHE_PREFER_EQUAL: return 50;
  case CU_FUNC_CACHE_PREFER_L1: return 0;
  default: return UNKNOWN;
  }
}

// Later versions of each record begin with the version used here.
static void pass_kernel(const CUpti_ActivityKernel9 *kernel) {
  int64_t cluster_blocks = (int64_t)kernel->clusterX * kernel->clusterY * kernel->clusterZ;
  struct kernel_message message = {
      .start_ns = (int64_t)kernel->start,
      .end_ns = (int64_t)kernel->end,
      .stream = kernel->streamId,
      .correlation = kernel->correlationId,
      .in_graph = kernel->graphId != 0,
      .config = {.device = kernel->deviceId,
                 .name = link_name(kernel->name ?: "(unnamed)"),
                 .grid_x = kernel->gridX,
                 .grid_y = kernel->gridY,
                 .grid_z = kernel->gridZ,
                 .block_x = kernel->blockX,
                 .block_y = kernel->blockY,
                 .block_z = kernel->blockZ,
                 .cluster_blocks = cluster_blocks,
                 .max_active_clusters =
                     cluster_blocks ? (int64_t)kernel->maxActiveClusters : UNKNOWN,
                 .registers = kernel->registersPerThread,
                 .static_shared_bytes = kernel->staticSharedMemory,
                 .dynamic_shared_bytes = kernel->dynamicSharedMemory,
                 .local_bytes = kernel->localMemoryPerThread,
                 .carveout_percent = carveout_percent(kernel)}};
  if (message.config.name != UNKNOWN) link_put(MESSAGE_KERNEL, &message, NULL);
}

static enum memory_kind memory_kind(unsigned kind) {
  switch (kind) {
  case CUPTI_ACTIVITY_MEMORY_KIND_PAGEABLE: return MEMORY_PAGEABLE;
  case CUPTI_ACTIVITY_MEMORY_KIND_PINNED: return MEMORY_PINNED;
  case CUPTI_ACTIVITY_MEMORY_KIND_DEVICE:
  case CUPTI_ACTIVITY_MEMORY_KIND_DEVICE_STATIC:
  case CUPTI_ACTIVITY_MEMORY_KIND_ARRAY: return MEMORY_DEVICE;
  case CUPTI_ACTIVITY_MEMORY_KIND_MANAGED:
  case CUPTI_ACTIVITY_MEMORY_KIND_MANAGED_STATIC: return MEMORY_MANAGED;
  default: return MEMORY_UNKNOWN;
  }
}

static enum copy_direction copy_direction(unsigned kind) {
  switch (kind) {
  case CUPTI_ACTIVITY_MEMCPY_KIND_HTOD:
  case CUPTI_ACTIVITY_MEMCPY_KIND_HTOA: return COPY_TO_DEVICE;
  case CUPTI_ACTIVITY_MEMCPY_KIND_DTOH:
  case CUPTI_ACTIVITY_MEMCPY_KIND_ATOH: return COPY_TO_HOST;
  case CUPTI_ACTIVITY_MEMCPY_KIND_DTOD:
  case CUPTI_ACTIVITY_MEMCPY_KIND_DTOA:
  case CUPTI_ACTIVITY_MEMCPY_KIND_ATOD:
  case CUPTI_ACTIVITY_MEMCPY_KIND_ATOA: return COPY_ON_DEVICE;
  case CUPTI_ACTIVITY_MEMCPY_KIND_PTOP: return COPY_TO_PEER;
  default: return COPY_OTHER;
  }
}

// The records of copies, peer copies and sets name these members alike.
#define PASS_COPY(record, direction, from, to)                                                     \
  link_put(MESSAGE_COPY,                                                                           \
           &(struct copy_message){(record)->deviceId,                                              \
                                  {(int64_t)(record)->start, (int64_t)(record)->end,               \
                                   (record)->streamId, (record)->correlationId,                    \
                                   (int64_t)(record)->bytes, direction, from, to}},                \
           NULL)

// The faults of one batch come as a record for each address, all with the same times.
static void pass_fault(const CUpti_ActivityUnifiedMemoryCounter2 *fault) {
  static _Atomic uint64_t latest;
  if (fault->counterKind == CUPTI_ACTIVITY_UNIFIED_MEMORY_COUNTER_KIND_GPU_PAGE_FAULT &&
      atomic_exchange(&latest, fault->start) != fault->start)
    link_put(MESSAGE_FAULT,
             &(struct fault_record){(int64_t)fault->start, (int64_t)fault->end, fault->srcId},
             NULL);
}

static void pass_record(const void *record) {
  const CUpti_ActivityMemcpy5 *copy = record;
  const CUpti_ActivityMemcpyPtoP4 *peer = record;
  const CUpti_ActivityMemset4 *set = record;
  switch (((const CUpti_Activity *)record)->kind) {
  case CUPTI_ACTIVITY_KIND_CONCURRENT_KERNEL: pass_kernel(record); break;
  case CUPTI_ACTIVITY_KIND_UNIFIED_MEMORY_COUNTER: pass_fault(record); break;
  case CUPTI_ACTIVITY_KIND_MEMCPY:
    PASS_COPY(copy, copy_direction(copy->copyKind), memory_kind(copy->srcKind),
              memory_kind(copy->dstKind));
    break;
  case CUPTI_ACTIVITY_KIND_MEMCPY2:
    PASS_COPY(peer, COPY_TO_PEER, MEMORY_DEVICE, MEMORY_DEVICE);
    break;
  case CUPTI_ACTIVITY_KIND_MEMSET:
    PASS_COPY(set, COPY_SET, MEMORY_UNKNOWN, memory_kind(set->memoryKind));
    break;
  default: break;
  }
}

static void CUPTIAPI take_buffer(CUcontext context, uint32_t stream, uint8_t *buffer, size_t size,
                                 size_t used) {
  CUpti_Activity *record = NULL;
  CUptiResult result = CUPTI_ERROR_MAX_LIMIT_REACHED;
  while (used && link_is_open() &&
         (result = cupti.cuptiActivityGetNextRecord(buffer, used, &record)) == CUPTI_SUCCESS)
    pass_record(record);
  buffers_take_back(buffer, size, used);
  struct error error;
  if (result != CUPTI_ERROR_MAX_LIMIT_REACHED &&
      !nvidia_check(result, "cuptiActivityGetNextRecord", &error))
    link_note(NOTE_LOST, "Some records could not be read: %s.", error.text);
  size_t dropped = 0;
  if (cupti.cuptiActivityGetNumDroppedRecords(context, stream, &dropped) == CUPTI_SUCCESS &&
      dropped)
    link_note(NOTE_LOST, "CUPTI dropped %zu records.", dropped);
  link_flush(SEND_PATIENCE);
}

bool activity_start(struct error *error) {
  return CUPTI(error, cuptiActivityRegisterCallbacks, buffers_lend, take_buffer);
}

bool activity_switch(bool on, struct error *error) {
  static const CUpti_ActivityKind kinds[] = {ACTIVITY_KINDS};
  bool switched = true;
  for (size_t i = 0; switched && i < COUNT_OF(kinds); i++)
    switched = on ? CUPTI(error, cuptiActivityEnable, kinds[i])
                  : CUPTI(error, cuptiActivityDisable, kinds[i]);
  return switched;
}

void activity_watch_faults(void) {
  CUpti_ActivityUnifiedMemoryCounterConfig faults = {
      CUPTI_ACTIVITY_UNIFIED_MEMORY_COUNTER_SCOPE_PROCESS_ALL_DEVICES,
      CUPTI_ACTIVITY_UNIFIED_MEMORY_COUNTER_KIND_GPU_PAGE_FAULT, .enable = true};
  struct error error;
  if (!atomic_exchange(&watching_faults, true) &&
      !(CUPTI(&error, cuptiActivityConfigureUnifiedMemoryCounter, &faults, 1) &&
        CUPTI(&error, cuptiActivityEnable, CUPTI_ACTIVITY_KIND_UNIFIED_MEMORY_COUNTER)))
    link_note(NOTE_OTHER,
              "The program uses managed memory, so a kernel that seems to wait for memory may be "
              "waiting for page faults. Those could not be traced: %s.",
              error.text);
}

void activity_stop(void) {
  struct error ignored;
  activity_switch(false, &ignored);
  if (watching_faults) cupti.cuptiActivityDisable(CUPTI_ACTIVITY_KIND_UNIFIED_MEMORY_COUNTER);
}

void activity_flush(bool forced) {
  struct error error;
  if (!CUPTI(&error, cuptiActivityFlushAll, forced ? CUPTI_ACTIVITY_FLAG_FLUSH_FORCED : 0) &&
      forced)
    link_note(NOTE_LOST, "The last records are missing: %s.", error.text);
}
