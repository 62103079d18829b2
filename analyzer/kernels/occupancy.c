// Computes theoretical occupancy as the toolkit's occupancy calculator does. Each resource of an SM
// allows a certain number of resident blocks, and the lowest of those numbers decides.
#include "analyzer/kernels/occupancy.h"

#include <math.h>

// No device query reports these, but they are the same from compute capability 7.0 to 12.x. A
// warp's registers are allocated in multiples of the second.
enum { SM_PARTITIONS = 4, REGISTER_GRANULARITY = 256 };

static int64_t round_up(int64_t value, int64_t multiple) {
  return howmany(value, multiple) * multiple;
}

// All of a warp's registers lie in one partition's register file, so the number of warps that fit
// is rounded down for each partition separately.
static int64_t blocks_by_registers(const struct device *device, const struct config *config,
                                   int64_t warps) {
  if (!config->registers) return INT32_MAX;
  int64_t per_warp = round_up(config->registers * device->warp_size, REGISTER_GRANULARITY);
  return device->registers_per_sm / SM_PARTITIONS / per_warp * SM_PARTITIONS / warps;
}

// Shared memory is carved out of L1 in one of a few sizes. Returns the smallest that holds `bytes`.
static int64_t carveout_bytes(const struct device *device, int64_t bytes) {
  static const int64_t sizes_kib[] = {0, 8, 16, 32, 64, 100, 132, 164, 196, 228};
  bool turing = device->compute_major == 7 && device->compute_minor == 5;
  for (size_t i = 0; i < COUNT_OF(sizes_kib); i++)
    if (sizes_kib[i] * 1024 >= bytes && (!turing || sizes_kib[i] >= 32))
      return MIN(sizes_kib[i] * 1024, device->shared_bytes_per_sm);
  return device->shared_bytes_per_sm;
}

static int64_t blocks_by_shared_memory(const struct device *device, const struct config *config) {
  int64_t per_block =
      round_up(config_shared_bytes(config) + device->reserved_shared_bytes_per_block,
               device->compute_major >= 8 ? 128 : 256);
  if (!per_block) return INT32_MAX;
  int64_t percent = config->carveout_percent == UNKNOWN ? 100 : config->carveout_percent;
  // The carve-out is only a preference: the driver always makes room for at least one block.
  return carveout_bytes(device, MAX(device->shared_bytes_per_sm * percent / 100, per_block)) /
         per_block;
}

struct occupancy occupancy_of(const struct device *device, const struct config *config) {
  struct occupancy occupancy = {NAN, NAN, NAN, UNKNOWN, 0};
  if (device->compute_major < 7 || device->warp_size < 1 || device->sm_count < 1 ||
      device->threads_per_sm < device->warp_size || device->reserved_shared_bytes_per_block < 0 ||
      config->registers < 0 || !config_threads(config))
    return occupancy;
  int64_t warps = config_warps(config, device);
  int64_t warp_slots = device->threads_per_sm / device->warp_size;
  int64_t block_limits[] = {[LIMITER_WARPS] = warp_slots / warps,
                            [LIMITER_REGISTERS] = blocks_by_registers(device, config, warps),
                            [LIMITER_SHARED_MEMORY] = blocks_by_shared_memory(device, config),
                            [LIMITER_BLOCKS] = device->blocks_per_sm};
  int64_t blocks = INT32_MAX;
  for (size_t i = 0; i < COUNT_OF(block_limits); i++) blocks = MIN(blocks, block_limits[i]);
  // The kernel did run, so if no block fits, the recorded limits must be wrong.
  if (blocks < 1) return occupancy;
  for (size_t i = 0; i < COUNT_OF(block_limits); i++)
    occupancy.limiters |= (unsigned)(block_limits[i] == blocks) << i;
  occupancy.blocks_per_sm = blocks;
  // A thread block cluster must fit within one group of SMs (a GPC), which can leave some SMs
  // unused.
  int64_t resident = blocks * device->sm_count,
          clustered = config->cluster_blocks * config->max_active_clusters;
  if (clustered > 0 && clustered < resident) {
    resident = clustered;
    occupancy.limiters = 1 << LIMITER_CLUSTERS;
  }
  double block_share = (double)warps / (double)(warp_slots * device->sm_count);
  occupancy.theoretical = (double)(resident * warps) / (double)(warp_slots * device->sm_count);
  if (config_blocks(config) < resident)
    occupancy.grid_limit = (double)config_blocks(config) * block_share;
  return occupancy;
}

// Relaxes the current limiter one step at a time. Registers are cut by about half at most, because
// a compiler cannot go further without spilling heavily, and no further once occupancy has doubled.
double occupancy_improve(const struct device *device, struct config *config) {
  enum { SUGGESTED_BLOCK_THREADS = 128, MIN_REGISTERS = 32, REGISTER_STEP = 8, KIB = 1024 };
  const struct config original = *config;
  struct occupancy current = occupancy_of(device, config);
  struct config best = original;
  double best_occupancy = current.theoretical;
  while (current.theoretical < 1 &&
         !(current.limiters & (1 << LIMITER_WARPS | 1 << LIMITER_CLUSTERS))) {
    int64_t shared = config_shared_bytes(config);
    if (current.limiters & 1 << LIMITER_BLOCKS &&
        config_threads(config) < SUGGESTED_BLOCK_THREADS) {
      config->block_x = SUGGESTED_BLOCK_THREADS, config->block_y = config->block_z = 1;
    } else if (current.limiters & 1 << LIMITER_SHARED_MEMORY && shared > KIB) {
      config->static_shared_bytes = 0, config->dynamic_shared_bytes = (shared - 1) / KIB * KIB;
    } else if (current.limiters & 1 << LIMITER_REGISTERS &&
               config->registers > MAX(original.registers / 2, MIN_REGISTERS) &&
               best_occupancy < 2 * occupancy_of(device, &original).theoretical) {
      config->registers = (config->registers - 1) / REGISTER_STEP * REGISTER_STEP;
    } else {
      break;
    }
    current = occupancy_of(device, config);
    if (current.theoretical > best_occupancy) best_occupancy = current.theoretical, best = *config;
  }
  *config = best;
  return best_occupancy;
}
