// Replays one launch with CUPTI's Range Profiler, which saves and restores memory around each pass.
// The context must be idle, the gate closed, and both samplers off.
#ifndef COLLECTOR_INJECT_PROFILE_KERNEL_REPLAY_H
#define COLLECTOR_INJECT_PROFILE_KERNEL_REPLAY_H

#include "collector/cuda/loader.h"

// If this fails, the launch simply runs once.
void kernel_replay_start(int ordinal, CUcontext context, int64_t correlation);
// Call after the launch. Sends the values, and returns whether there were any.
bool kernel_replay_finish(bool launched);

#endif
