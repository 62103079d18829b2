// Groups launches into launch classes: those of one function and block, whose grids are of about
// the same size. The collector holds only a class's first launch, and the analyzer lets the
// launches of a class share their evidence where their work is alike.
#ifndef SCHEMA_LAUNCH_CLASS_H
#define SCHEMA_LAUNCH_CLASS_H

#include "schema/base/hash.h"
#include "schema/tables.h"

// Rounds one dimension of a grid down to three significant bits, which is by less than a fifth.
static inline uint64_t grid_class(uint64_t blocks) {
  int dropped_bits = 61 - __builtin_clzll(blocks | 4);
  return blocks >> dropped_bits << dropped_bits;
}

// Returns a hash that is the same throughout a class.
static inline uint64_t launch_class(const struct config *config) {
  const uint64_t parts[] = {(uint64_t)config->name,
                            (uint64_t)config->dynamic_shared_bytes,
                            (uint64_t)config->block_x,
                            (uint64_t)config->block_y,
                            (uint64_t)config->block_z,
                            grid_class((uint64_t)config->grid_x),
                            grid_class((uint64_t)config->grid_y),
                            grid_class((uint64_t)config->grid_z)};
  uint64_t hash = 0;
  for (size_t i = 0; i < sizeof parts / sizeof *parts; i++) hash = hash_step(hash, parts[i]);
  return hash;
}

#endif
