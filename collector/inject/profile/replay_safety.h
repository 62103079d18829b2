// A replay rolls back all memory that the GPU can reach, whoever wrote to it meanwhile. This tells
// whether anything but the replayed kernel could.
#ifndef COLLECTOR_INJECT_PROFILE_REPLAY_SAFETY_H
#define COLLECTOR_INJECT_PROFILE_REPLAY_SAFETY_H

#include "collector/cuda/loader.h"
#include "collector/inject/trace/driver_api_table.h"

// Call before each watched driver call.
void replay_safety_observe(enum call_effect effect, const void *parameters);
// Gives the EXPOSED_ bits for a replay on this device.
int64_t replay_safety_hazards(CUdevice device);

// Threads that this one starts between a true and a false are CUDA's, and not the program's.
// Control must not return to the program in between.
void replay_safety_starting_helpers(bool starting);

#endif
