// Replays one launch with CUPTI's Range Profiler, which saves and restores memory around each pass.
// The context must be drained, other threads blocked, and both PC and PM sampling off.
#ifndef COLLECTOR_INJECT_PROFILE_KERNEL_REPLAY_H
#define COLLECTOR_INJECT_PROFILE_KERNEL_REPLAY_H

#include "collector/cuda/loader.h"
#include "collector/inject/connection.h"
#include "collector/inject/profile/replay_metrics.h"

// The owner sets `connection`, and sets `metrics_ordinal` to UNKNOWN. The rest starts as zeroes.
struct kernel_replay {
  struct connection *connection;
  struct replay_metrics metrics;
  int metrics_ordinal; // the device that `metrics` were chosen for
  CUpti_RangeProfiler_Object *profiler;
  uint8_t *image;
  size_t image_size;
  bool started;
  struct replay_message message;
};

// Call before the launch. If it fails, the launch simply runs once.
void kernel_replay_start(struct kernel_replay *replay, int ordinal, CUcontext context,
                         int64_t correlation);
// Call after the launch. Sends the values, and returns whether there were any.
bool kernel_replay_finish(struct kernel_replay *replay, bool launched);

#endif
