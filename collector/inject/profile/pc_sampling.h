// Samples warp stall reasons, with CUPTI's continuous PC sampling, in one context for each device.
#ifndef COLLECTOR_INJECT_PROFILE_PC_SAMPLING_H
#define COLLECTOR_INJECT_PROFILE_PC_SAMPLING_H

#include "collector/cuda/loader.h"

// The context being sampled on a device, or NULL.
CUcontext pc_sampling_context(int ordinal);

bool pc_sampling_running(void); // on any device

// Whether this CUPTI runs kernels one at a time while it samples stalls.
bool pc_sampling_needs_serial_tracing(void);
// The program is about to make a stream, or to launch outside its first context's default stream.
// True if the turn that is under way must end first.
bool pc_sampling_expect_overlap(void);

// Both need the context drained. CUPTI completes a start inside the next launch call.
void pc_sampling_start(int ordinal, CUcontext context, bool dense);
void pc_sampling_stop(int ordinal);

// Passes on the samples decoded so far. It does not wait for the GPU.
void pc_sampling_collect(int ordinal);

#endif
