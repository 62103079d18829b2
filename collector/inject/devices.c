// Reads each device's limits and peaks from the driver.
#include "collector/inject/devices.h"

#include "collector/cuda/loader.h"
#include "collector/protocol/record_clock.h"

#define LIMIT(member, attribute) {offsetof(struct device, member), CU_DEVICE_ATTRIBUTE_##attribute}
static const struct {
  size_t offset;
  CUdevice_attribute attribute;
} limits[] = {
    LIMIT(compute_major, COMPUTE_CAPABILITY_MAJOR),
    LIMIT(compute_minor, COMPUTE_CAPABILITY_MINOR),
    LIMIT(sm_count, MULTIPROCESSOR_COUNT),
    LIMIT(warp_size, WARP_SIZE),
    LIMIT(threads_per_sm, MAX_THREADS_PER_MULTIPROCESSOR),
    LIMIT(blocks_per_sm, MAX_BLOCKS_PER_MULTIPROCESSOR),
    LIMIT(registers_per_sm, MAX_REGISTERS_PER_MULTIPROCESSOR),
    LIMIT(shared_bytes_per_sm, MAX_SHARED_MEMORY_PER_MULTIPROCESSOR),
    LIMIT(reserved_shared_bytes_per_block, RESERVED_SHARED_MEMORY_PER_BLOCK),
    LIMIT(l2_bytes, L2_CACHE_SIZE),
    LIMIT(sm_clock_khz, CLOCK_RATE),
    LIMIT(memory_clock_khz, MEMORY_CLOCK_RATE),
    LIMIT(memory_bus_bits, GLOBAL_MEMORY_BUS_WIDTH),
};

static void describe(struct devices *devices, int ordinal) {
  struct device_message message = {.ordinal = ordinal};
  char name[256] = "";
  size_t bytes;
  if (!loader_uuid(ordinal, message.uuid)) return;
  driver.cuDeviceGetName(name, sizeof name, ordinal);
  message.device.memory_bytes =
      driver.cuDeviceTotalMem(&bytes, ordinal) == CUDA_SUCCESS ? (int64_t)bytes : UNKNOWN;
  for (size_t i = 0; i < COUNT_OF(limits); i++) {
    int value;
    *(int64_t *)((char *)&message.device + limits[i].offset) =
        driver.cuDeviceGetAttribute(&value, limits[i].attribute, ordinal) == CUDA_SUCCESS ? value
                                                                                          : UNKNOWN;
  }
  connection_put(devices->connection, MESSAGE_DEVICE, &message, name);
  int shared = 0;
  driver.cuDeviceGetAttribute(&shared, CU_DEVICE_ATTRIBUTE_MPS_ENABLED, ordinal);
  connection_put(devices->connection, MESSAGE_PARTITION,
                 &(struct partition_message){ordinal, partition_of(name, shared)}, nullptr);
}

static void describe_all(struct devices *devices) {
  int64_t start_ns = record_clock_ns();
  int count = 0;
  driver.cuDeviceGetCount(&count);
  for (int ordinal = 0; ordinal < MIN(count, MAX_DEVICES); ordinal++) describe(devices, ordinal);
  connection_pause(devices->connection, PAUSE_SETUP, start_ns, record_clock_ns());
}

// A second thread waits for the first, so that no record names a device before its description.
void devices_describe(struct devices *devices) {
  if (devices->described) return;
  pthread_mutex_lock(&devices->lock);
  if (!devices->described) describe_all(devices);
  devices->described = true;
  pthread_mutex_unlock(&devices->lock);
}
