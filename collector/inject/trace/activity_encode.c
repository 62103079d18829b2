// Sends each launch config once in a batch, and locks the outbox once for the whole batch.
#include "collector/inject/trace/activity_encode.h"

#include "schema/base/hash.h"

#include <stdatomic.h>
#include <string.h>

// If no carve-out was requested, the older cache preference implies one.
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

static void put(struct activity_encode_batch *batch, enum message_type type, const void *body) {
  batch->records += type != MESSAGE_LAUNCH_CONFIG;
  batch->broken = batch->broken || !framing_put(&batch->messages, type, body, nullptr);
}

// CUPTI gives 0 for a missing timestamp, and that stays 0.
static int64_t time_of(const struct activity_encode_batch *batch, uint64_t stamp) {
  return stamp ? (int64_t)(stamp + (uint64_t)batch->offset_ns) : 0;
}

// Later versions of each record begin with the version used here. The caller fills in the name.
static struct launch_config_message launch_config_of(const CUpti_ActivityKernel9 *kernel) {
  int64_t cluster_blocks = (int64_t)kernel->clusterX * kernel->clusterY * kernel->clusterZ;
  return (struct launch_config_message){
      .stream = kernel->streamId,
      .in_graph = kernel->graphId != 0,
      .config = {.device = kernel->deviceId,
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
}

// Names are compared by address, which is valid for as long as their buffer is.
static bool are_alike(const CUpti_ActivityKernel9 *a, const CUpti_ActivityKernel9 *b) {
  struct launch_config_message launch_configs[] = {launch_config_of(a), launch_config_of(b)};
  return a->name == b->name &&
         !memcmp(&launch_configs[0], &launch_configs[1], sizeof *launch_configs);
}

static void pass_kernel(struct activity_encode_batch *batch, const CUpti_ActivityKernel9 *kernel) {
  uint64_t hash = hash_step(
      hash_step(0, (uintptr_t)kernel->name ^ (uint64_t)kernel->streamId << 48),
      (uint64_t)kernel->gridX << 32 ^ (uint64_t)kernel->gridY << 16 ^ (uint64_t)kernel->gridZ);
  struct known_config *known = &batch->known[hash % COUNT_OF(batch->known)];
  if (!known->kernel || !are_alike(known->kernel, kernel)) {
    struct launch_config_message launch_config = launch_config_of(kernel);
    if ((launch_config.config.name =
             connection_name(batch->connection, kernel->name ?: "(unnamed)")) == UNKNOWN)
      return;
    *known = (struct known_config){kernel, launch_config.id = batch->launch_configs++};
    put(batch, MESSAGE_LAUNCH_CONFIG, &launch_config);
  }
  put(batch, MESSAGE_KERNEL,
      &(struct kernel_message){time_of(batch, kernel->start),
                               time_of(batch, kernel->end),
                               kernel->correlationId,
                               known->id,
                               {kernel->graphNodeId}});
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

// The records of copies, peer copies and memsets use the same names for these members.
#define PASS_COPY(batch, record, direction, from, to)                                              \
  put(batch, MESSAGE_COPY,                                                                         \
      &(struct copy_message){(record)->deviceId,                                                   \
                             (record)->graphNodeId,                                                \
                             {time_of(batch, (record)->start), time_of(batch, (record)->end),      \
                              (record)->streamId, (record)->correlationId,                         \
                              (int64_t)(record)->bytes, direction, from, to}})

// Page faults that are served together come as one record for each address, all with the same
// times. Only the first is sent.
static void pass_fault(struct activity_encode_batch *batch,
                       const CUpti_ActivityUnifiedMemoryCounter2 *fault) {

  if (fault->counterKind == CUPTI_ACTIVITY_UNIFIED_MEMORY_COUNTER_KIND_GPU_PAGE_FAULT &&
      atomic_exchange(batch->latest_fault, fault->start) != fault->start)
    put(batch, MESSAGE_FAULT,
        &(struct fault_record){time_of(batch, fault->start), time_of(batch, fault->end),
                               fault->srcId});
}

void activity_encode_add(struct activity_encode_batch *batch, const void *record) {
  const CUpti_ActivityMemcpy5 *copy = record;
  const CUpti_ActivityMemcpyPtoP4 *peer = record;
  const CUpti_ActivityMemset4 *set = record;
  switch (((const CUpti_Activity *)record)->kind) {
  case CUPTI_ACTIVITY_KIND_KERNEL:
  case CUPTI_ACTIVITY_KIND_CONCURRENT_KERNEL: pass_kernel(batch, record); break;
  case CUPTI_ACTIVITY_KIND_UNIFIED_MEMORY_COUNTER: pass_fault(batch, record); break;
  case CUPTI_ACTIVITY_KIND_MEMCPY:
    PASS_COPY(batch, copy, copy_direction(copy->copyKind), memory_kind(copy->srcKind),
              memory_kind(copy->dstKind));
    break;
  case CUPTI_ACTIVITY_KIND_MEMCPY2:
    PASS_COPY(batch, peer, COPY_TO_PEER, MEMORY_DEVICE, MEMORY_DEVICE);
    break;
  case CUPTI_ACTIVITY_KIND_MEMSET:
    PASS_COPY(batch, set, COPY_SET, MEMORY_UNKNOWN, memory_kind(set->memoryKind));
    break;
  default: break;
  }
}

void activity_encode_finish(struct activity_encode_batch *batch) {
  connection_put_all(batch->connection, batch->broken ? nullptr : &batch->messages, batch->records);
  framing_free(&batch->messages);
}
