// One step of a 64-bit hash. It is one to one in each argument, so a single change always shows.
#ifndef SCHEMA_BASE_HASH_H
#define SCHEMA_BASE_HASH_H

#include <stdint.h>

static inline uint64_t hash_step(uint64_t key, uint64_t value) {
  key = (key ^ value) * UINT64_C(0xff51afd7ed558ccd);
  return key ^ key >> 32;
}

#endif
