// Finds sections in a cubin, which is a compiled GPU module. The bytes may be corrupt.
#ifndef COLLECTOR_CUDA_CUBIN_H
#define COLLECTOR_CUDA_CUBIN_H

#include <stddef.h>
#include <stdint.h>

struct bytes {
  const char *start;
  size_t size;
};

bool cubin_has_lines(struct bytes cubin);
// Returns a function's machine code, which is empty if the function has no section of its own.
struct bytes cubin_code(struct bytes cubin, const char *function);

// Copies `size` bytes from `offset`. If they are not all within bounds, it gives zeroes.
void cubin_read(struct bytes whole, uint64_t offset, void *value, size_t size);

#endif
