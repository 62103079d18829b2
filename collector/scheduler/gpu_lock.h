// The right to sample one GPU, which all collectors on the machine share.
#ifndef COLLECTOR_SCHEDULER_GPU_LOCK_H
#define COLLECTOR_SCHEDULER_GPU_LOCK_H

#include <stdbool.h>
#include <stdint.h>

// Times are on clock_steady_ns.
struct gpu_lock {
  int socket; // -1 unless it is held
  int64_t taken_ns, usable_ns, needed_ns;
  int64_t contended_ns, refused_ns; // when another collector last asked for it, and we did in vain
  int64_t yielding_until_ns;
};

#define GPU_LOCK_NONE ((struct gpu_lock){.socket = -1})

// True if it is ours and a sampler may start. Ask again for as long as it is wanted.
bool gpu_lock_take(struct gpu_lock *lock, const char *uuid, int64_t now_ns);
// A process died with a sampler on, which the driver takes a moment to clean up after.
void gpu_lock_await_teardown(struct gpu_lock *lock, int64_t now_ns);
// Whether it is time to turn the samplers off and release it.
bool gpu_lock_is_due(struct gpu_lock *lock, int64_t now_ns);
void gpu_lock_release(struct gpu_lock *lock, int64_t now_ns);

#endif
