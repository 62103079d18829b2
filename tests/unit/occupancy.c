// Compares theoretical occupancy with the CUDA toolkit's calculator, on random launch
// configurations.
#include "analyzer/kernels/occupancy.h"
#include "analyzer/chips/chips.h"
#include "tests/unit/unit.h"

#include <cuda.h>
#include <cuda_occupancy.h>

static const struct limits {
  int major, minor, threads, blocks, shared_kib;
} chips[] = {
    {7, 0, 2048, 32, 96},   {7, 2, 2048, 32, 96},   {7, 5, 1024, 16, 64},   {8, 0, 2048, 32, 164},
    {8, 6, 1536, 16, 100},  {8, 7, 1536, 16, 164},  {8, 9, 1536, 24, 100},  {9, 0, 2048, 32, 228},
    {10, 0, 2048, 32, 228}, {10, 3, 2048, 32, 228}, {11, 0, 1536, 24, 228}, {12, 0, 1536, 24, 100},
    {12, 1, 1536, 24, 100}, {8, 8, 1536, 16, 100},
#if CUDA_VERSION >= 13050
    {10, 7, 1024, 16, 328},
#endif
};

static cudaOccResult toolkit_occupancy(const struct device *device, const struct config *config) {
  size_t reserved = (size_t)device->reserved_shared_bytes_per_block,
         shared = (size_t)device->shared_bytes_per_sm;
  cudaOccDeviceProp properties = {.computeMajor = (int)device->compute_major,
                                  .computeMinor = (int)device->compute_minor,
                                  .maxThreadsPerBlock = 1024,
                                  .maxThreadsPerMultiprocessor = (int)device->threads_per_sm,
                                  .regsPerBlock = 65536,
                                  .regsPerMultiprocessor = 65536,
                                  .warpSize = 32,
                                  .sharedMemPerBlock = 48 << 10,
                                  .sharedMemPerMultiprocessor = shared,
                                  .numSms = (int)device->sm_count,
                                  .sharedMemPerBlockOptin = shared - reserved,
                                  .reservedSharedMemPerBlock = reserved};
  cudaOccFuncAttributes function = {.maxThreadsPerBlock = 1024,
                                    .numRegs = (int)config->registers,
                                    .sharedSizeBytes = (size_t)config->static_shared_bytes,
                                    .shmemLimitConfig = FUNC_SHMEM_LIMIT_OPTIN,
                                    .maxDynamicSharedSizeBytes =
                                        (size_t)config->dynamic_shared_bytes,
                                    .numBlockBarriers = 1};
  cudaOccDeviceState preferences = {CACHE_PREFER_NONE, (int)config->carveout_percent};
  cudaOccResult result = {};
  assert_int_equal(cudaOccMaxActiveBlocksPerMultiprocessor(&result, &properties, &function,
                                                           &preferences, (int)config->block_x,
                                                           (size_t)config->dynamic_shared_bytes),
                   CUDA_OCC_SUCCESS);
  return result;
}

static struct config random_launch(const struct device *device) {
  struct config config = {.grid_x = 1 << 20,
                          1,
                          1,
                          random_between(1, 1 << random_between(0, 10)),
                          1,
                          1,
                          .registers = random_between(1, 255),
                          .carveout_percent =
                              random_between(0, 1) ? UNKNOWN : random_between(0, 100)};
  int max_shared_bytes =
      (int)(device->shared_bytes_per_sm - device->reserved_shared_bytes_per_block);
  if (random_between(0, 2))
    config.static_shared_bytes = random_between(0, 48 << random_between(0, 10));
  if (random_between(0, 2))
    config.dynamic_shared_bytes = random_between(
        0, (max_shared_bytes - (int)config.static_shared_bytes) >> random_between(0, 8));
  return config;
}

static void equals_the_toolkit(void **state) {
  for (const struct limits *chip = chips; chip < chips + COUNT_OF(chips); chip++) {
    struct device device = {.compute_major = chip->major,
                            chip->minor,
                            80,
                            32,
                            chip->threads,
                            chip->blocks,
                            65536,
                            chip->shared_kib << 10,
                            chip->major >= 8 ? 1024 : 0};
    assert_int_equal(chip_of(&device)->blocks_per_sm, chip->blocks);
    assert_true(chip_of(&device)->lanes[0] >= 64);
    int compared = 0;
    for (int round = 0; round < 20000; round++) {
      struct config config = random_launch(&device);
      cudaOccResult expected = toolkit_occupancy(&device, &config);
      if (!expected.activeBlocksPerMultiprocessor) continue; // It could not be launched.
      struct occupancy actual = occupancy_of(&device, &config);
      unsigned limits = expected.limitingFactors;
      assert_int_equal(actual.blocks_per_sm, expected.activeBlocksPerMultiprocessor);
      assert_int_equal(actual.limiters, !!(limits & OCC_LIMIT_WARPS) << LIMITER_WARPS |
                                            !!(limits & OCC_LIMIT_REGISTERS) << LIMITER_REGISTERS |
                                            !!(limits & OCC_LIMIT_SHARED_MEMORY)
                                                << LIMITER_SHARED_MEMORY |
                                            !!(limits & OCC_LIMIT_BLOCKS) << LIMITER_BLOCKS);
      int64_t threads = actual.blocks_per_sm * roundup(config.block_x, 32);
      assert_float_equal(actual.theoretical, (double)threads / chip->threads, 1e-6);
      compared++;
    }
    assert_true(compared > 15000);
  }
}

RUN_TESTS(cmocka_unit_test(equals_the_toolkit))
