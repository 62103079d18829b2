// Samples warp stall reasons, with CUPTI's continuous PC sampling, in one context for each device.
#ifndef COLLECTOR_INJECT_PROFILE_PC_SAMPLING_H
#define COLLECTOR_INJECT_PROFILE_PC_SAMPLING_H

#include "collector/cuda/loader.h"
#include "collector/inject/connection.h"
#include "collector/inject/profile/module_cache.h"
#include "collector/inject/trace/activity.h"

#include <stdatomic.h>

enum { MAX_STALL_REASONS = 128 };

// The owner sets the three pointers. The rest starts as zeroes.
struct pc_sampling {
  struct connection *connection;
  struct activity *activity;
  struct module_cache *modules;
  struct pc_sampler {
    _Atomic(CUcontext) context;
    atomic_flag in_use; // a module may unload in one thread while another thread collects
    size_t reason_count;
    uint32_t reason_indices[MAX_STALL_REASONS];
    int64_t reason_names[MAX_STALL_REASONS]; // indexed by CUPTI's stall reason index
    CUpti_PCSamplingData final, polled;
  } samplers[MAX_DEVICES];
  atomic_int running;
  atomic_bool may_overlap; // the program's kernels may run concurrently with other work
};

// Returns the context that is being sampled on a device, or nullptr.
CUcontext pc_sampling_context(struct pc_sampling *sampling, int ordinal);

bool pc_sampling_running(struct pc_sampling *sampling); // on any device

// True if this CUPTI can do PC sampling only while kernels are traced one at a time.
bool pc_sampling_needs_serial_tracing(void);
// Call when the program is about to create a stream, or to launch outside its first context's
// default stream. Returns true if the current PC sampling slot must end first.
bool pc_sampling_expect_overlap(struct pc_sampling *sampling);

// The context must be drained for both. CUPTI completes a start inside the next launch call. Each
// SM takes one sample in 2^`period_log2` cycles.
void pc_sampling_start(struct pc_sampling *sampling, int ordinal, CUcontext context,
                       int period_log2);
void pc_sampling_stop(struct pc_sampling *sampling, int ordinal);

// Sends the samples that CUPTI has decoded so far. It does not wait for the GPU.
void pc_sampling_collect(struct pc_sampling *sampling, int ordinal);

#endif
