// Samples warp stall reasons, with CUPTI's continuous PC sampling, in one context for each device.
#ifndef INJECT_STALLS_H
#define INJECT_STALLS_H

#include "collector/nvidia.h"

// The context being sampled on a device, or NULL.
CUcontext stalls_context(int ordinal);

bool stalls_running(void); // on any device

// Both need the context drained. CUPTI completes a start inside the next launch call.
void stalls_start(int ordinal, CUcontext context);
void stalls_stop(int ordinal);

// Passes on the samples decoded so far. It does not wait for the GPU.
void stalls_collect(int ordinal);

#endif
