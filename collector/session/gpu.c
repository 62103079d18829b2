// Does the I/O for a scheduler, apart from the messages to the program.
#include "collector/session/gpu.h"

#include <stdio.h>
#include <stdlib.h>

struct gpu *gpu_new(const struct device *device, const struct pm_sampler *sampler,
                    enum run_purpose purpose, int64_t began_ns) {
  struct gpu *gpu = malloc(sizeof *gpu);
  if (!gpu) return nullptr;
  *gpu = (struct gpu){.sm_count = device->sm_count,
                      .scheduler = scheduler_new(purpose, began_ns),
                      .sampler = *sampler,
                      .lock = GPU_LOCK_NONE};
  snprintf(gpu->uuid, sizeof gpu->uuid, "%s", device->uuid);
  gpu_sampler_changed(gpu, 0);
  return gpu;
}

void gpu_free(struct gpu *gpu) {
  pm_sampler_end(&gpu->sampler);
  gpu_lock_release(&gpu->lock, clock_steady_ns());
  scheduler_free(&gpu->scheduler);
  free(gpu);
}

static struct actions step(struct gpu *gpu, const struct scheduler_event *event, int64_t now_ns) {
  struct actions actions = scheduler_step(&gpu->scheduler, event, now_ns);
  if (actions.commands_sampler) pm_sampler_command(&gpu->sampler, actions.pm_command, gpu->uuid);
  if (actions.await_teardown) gpu_lock_await_teardown(&gpu->lock, now_ns);
  if (actions.release_lock) gpu_lock_release(&gpu->lock, now_ns);
  return actions;
}

void gpu_tell(struct gpu *gpu, const struct scheduler_event *event, int64_t now_ns) {
  step(gpu, event, now_ns);
}

void gpu_sampler_changed(struct gpu *gpu, int64_t new_samples) {
  const struct pm_sampler *sampler = &gpu->sampler;
  struct sampler_report report = {sampler->status, pm_sampler_is_busy(sampler),
                                  sampler->has_sampled};
  step(gpu, &(struct scheduler_event){ON_SAMPLER, .sampler = {report, new_samples}}, 0);
}

struct actions gpu_tick(struct gpu *gpu, int64_t now_ns) {
  if (gpu->scheduler.owner != UNKNOWN) gpu->lock.needed_ns = now_ns;
  struct scheduler_event tick = {ON_TICK,
                                 .tick = {LOCK_UNASKED, gpu_lock_is_due(&gpu->lock, now_ns)}};
  struct actions actions = step(gpu, &tick, now_ns);
  if (!actions.take_lock) return actions;
  tick.tick.lock = gpu_lock_take(&gpu->lock, gpu->uuid, now_ns) ? LOCK_USABLE : LOCK_REFUSED;
  return step(gpu, &tick, now_ns);
}
