// Reads a compiled GPU module. Its bytes need not be sound.
#ifndef COLLECTOR_CUDA_CUBIN_H
#define COLLECTOR_CUDA_CUBIN_H

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

struct bytes {
  const char *start;
  size_t size;
};

bool cubin_has_lines(struct bytes cubin);
// A function's machine code, which is empty if it has no section of its own.
struct bytes cubin_code(struct bytes cubin, const char *function);

// A warp is sampled at the instruction that it cannot issue yet. This gives the offset of the one
// that it is waiting for: the load, or the barrier. It is `offset` itself if there is no other.
uint64_t sass_blame(struct bytes code, uint64_t offset, const char *reason);

#endif
