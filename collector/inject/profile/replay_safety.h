// Detects replay hazards. Between passes, a replay restores all memory that the GPU can reach,
// which undoes writes by anyone else. This tracks whether anything but the kernel could write
// there.
#ifndef COLLECTOR_INJECT_PROFILE_REPLAY_SAFETY_H
#define COLLECTOR_INJECT_PROFILE_REPLAY_SAFETY_H

#include "collector/cuda/loader.h"
#include "collector/inject/trace/driver_api_table.h"

#include <stdatomic.h>

// What the program has done so far. All zeroes is a valid start.
struct replay_safety {
  atomic_bool shared;               // it shared memory with another process, GPU or API
  atomic_bool registered;           // it registered host memory
  atomic_bool has_host_pool;        // it has a pool or a physical allocation outside the device
  _Atomic int64_t host_allocations; // of pinned or managed memory
};

// Call before each watched driver call.
void replay_safety_observe(struct replay_safety *safety, enum call_effect effect,
                           const void *parameters);
// Returns the HAZARD_ bits for a replay on this device.
int64_t replay_safety_hazards(struct replay_safety *safety, CUdevice device);

// Threads that the calling thread starts between a call with true and a call with false count as
// CUDA's, not the program's. Control must not return to the program in between.
void replay_safety_starting_helpers(bool starting);

#endif
