// Decodes just enough SASS, the GPU's machine code, to find the cause of a stall.
#ifndef COLLECTOR_CUDA_SASS_H
#define COLLECTOR_CUDA_SASS_H

#include "collector/cuda/cubin.h"

// PC sampling reports the instruction that a warp cannot issue yet. This returns the offset of the
// instruction that the warp is waiting for, such as the load or the barrier, or `offset` itself if
// there is none. `reason` is CUPTI's name for the stall. `code` may be corrupt.
uint64_t sass_blame(struct bytes code, uint64_t offset, const char *reason);

#endif
