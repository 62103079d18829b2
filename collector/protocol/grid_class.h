// Groups grids of about the same size. Launches of one function whose grids are in one class are
// taken to do like work, so only the first of them is held.
#ifndef COLLECTOR_PROTOCOL_GRID_CLASS_H
#define COLLECTOR_PROTOCOL_GRID_CLASS_H

#include <stdint.h>

// Rounds one dimension of a grid down to three significant bits, which is by less than a fifth.
static inline uint64_t grid_class(uint64_t blocks) {
  int dropped_bits = 61 - __builtin_clzll(blocks | 4);
  return blocks >> dropped_bits << dropped_bits;
}

#endif
