// Each resource of an SM has room for so many blocks, and the scarcest decides.
#include "analyzer/kernels/occupancy.h"

#include <math.h>

// The same from compute capability 7.0 to 12.x, and reported by no device query.
enum { SM_PARTITIONS = 4, REGISTER_GRAIN = 256 };

static int64_t round_up(int64_t value, int64_t grain) { return howmany(value, grain) * grain; }

// A warp's registers lie in one partition's file, so each partition rounds down by itself.
static int64_t register_room(const struct device *device, const struct config *config,
                             int64_t warps) {
  if (!config->registers) return INT32_MAX;
  int64_t per_warp = round_up(config->registers * device->warp_size, REGISTER_GRAIN);
  return device->registers_per_sm / SM_PARTITIONS / per_warp * SM_PARTITIONS / warps;
}

// Shared memory is carved out of L1 in one of a few sizes: the smallest that holds `bytes`.
static int64_t carved_bytes(const struct device *device, int64_t bytes) {
  static const int64_t sizes_kib[] = {0, 8, 16, 32, 64, 100, 132, 164, 196, 228};
  bool turing = device->compute_major == 7 && device->compute_minor == 5;
  for (size_t i = 0; i < COUNT_OF(sizes_kib); i++)
    if (sizes_kib[i] * 1024 >= bytes && (!turing || sizes_kib[i] >= 32))
      return MIN(sizes_kib[i] * 1024, device->shared_bytes_per_sm);
  return device->shared_bytes_per_sm;
}

static int64_t shared_room(const struct device *device, const struct config *config) {
  int64_t per_block =
      round_up(config_shared_bytes(config) + device->reserved_shared_bytes_per_block,
               device->compute_major >= 8 ? 128 : 256);
  if (!per_block) return INT32_MAX;
  int64_t percent = config->carveout_percent == UNKNOWN ? 100 : config->carveout_percent;
  // A carve-out is only a wish: one block is always given room.
  return carved_bytes(device, MAX(device->shared_bytes_per_sm * percent / 100, per_block)) /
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
  int64_t room[] = {[LIMITER_WARPS] = warp_slots / warps,
                    [LIMITER_REGISTERS] = register_room(device, config, warps),
                    [LIMITER_SHARED_MEMORY] = shared_room(device, config),
                    [LIMITER_BLOCKS] = device->blocks_per_sm};
  int64_t blocks = INT32_MAX;
  for (size_t i = 0; i < COUNT_OF(room); i++) blocks = MIN(blocks, room[i]);
  if (blocks < 1) return occupancy; // It ran, so the limits on record cannot be the true ones.
  for (size_t i = 0; i < COUNT_OF(room); i++)
    occupancy.limiters |= (unsigned)(room[i] == blocks) << i;
  occupancy.blocks_per_sm = blocks;
  // A cluster needs its SMs in one group, which can leave some of the device's SMs without any.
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

// Halving the registers is as far as a compiler will go without spilling much.
double occupancy_ease(const struct device *device, struct config *config) {
  enum { ROOMY_BLOCK = 128, FEWEST_REGISTERS = 32, REGISTER_STEP = 8, KIB = 1024 };
  const struct config original = *config;
  struct occupancy now = occupancy_of(device, config);
  struct config best = original;
  double most = now.theoretical;
  while (now.theoretical < 1 && !(now.limiters & (1 << LIMITER_WARPS | 1 << LIMITER_CLUSTERS))) {
    int64_t shared = config_shared_bytes(config);
    if (now.limiters & 1 << LIMITER_BLOCKS && config_threads(config) < ROOMY_BLOCK) {
      config->block_x = ROOMY_BLOCK, config->block_y = config->block_z = 1;
    } else if (now.limiters & 1 << LIMITER_SHARED_MEMORY && shared > KIB) {
      config->static_shared_bytes = 0, config->dynamic_shared_bytes = (shared - 1) / KIB * KIB;
    } else if (now.limiters & 1 << LIMITER_REGISTERS &&
               config->registers > MAX(original.registers / 2, FEWEST_REGISTERS) &&
               most < 2 * occupancy_of(device, &original).theoretical) {
      config->registers = (config->registers - 1) / REGISTER_STEP * REGISTER_STEP;
    } else {
      break;
    }
    now = occupancy_of(device, config);
    if (now.theoretical > most) most = now.theoretical, best = *config;
  }
  *config = best;
  return most;
}
