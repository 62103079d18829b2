// Combines 64-bit values into a hash.
#ifndef SCHEMA_BASE_HASH_H
#define SCHEMA_BASE_HASH_H

#include <stdint.h>

// Mixes `value` into `key`. The step is one-to-one in each argument, so changing a single value of
// a sequence always changes its hash.
static inline uint64_t hash_step(uint64_t key, uint64_t value) {
  key = (key ^ value) * UINT64_C(0xff51afd7ed558ccd);
  return key ^ key >> 32;
}

static inline uint64_t hash_text(uint64_t key, const char *text) {
  do key = hash_step(key, (unsigned char)*text);
  while (*text++);
  return key;
}

#endif
