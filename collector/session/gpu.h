// One GPU of a run: its scheduler, and the sampler process and the lock that the scheduler
// commands.
#ifndef COLLECTOR_SESSION_GPU_H
#define COLLECTOR_SESSION_GPU_H

#include "collector/pm_sampler/client.h"
#include "collector/scheduler/gpu_lock.h"
#include "collector/scheduler/scheduler.h"

struct gpu {
  char uuid[UUID_TEXT_SIZE];
  int64_t sm_count;
  struct scheduler scheduler;
  struct pm_sampler sampler;
  struct gpu_lock lock;
  int64_t switched_ns; // the end of the latest switch in the trace, on the records' clock
};

// Takes ownership of the sampler, unless it returns nullptr because memory ran out.
struct gpu *gpu_new(const struct device *device, const struct pm_sampler *sampler,
                    enum run_purpose purpose, int64_t began_ns);
void gpu_free(struct gpu *gpu);

// All times are on the monotonic clock. gpu_tell takes any event but a tick.
void gpu_tell(struct gpu *gpu, const struct scheduler_event *event, int64_t now_ns);
// Call when the sampler has been read, or has ended.
void gpu_sampler_changed(struct gpu *gpu, int64_t new_samples);
// Lets the scheduler decide. The caller sends the message that the result holds, if any, and calls
// again if that was a command.
struct actions gpu_tick(struct gpu *gpu, int64_t now_ns);

#endif
