// The right to sample one GPU. All the collectors on a machine compete for it.
#ifndef COLLECTOR_SCHEDULER_GPU_LOCK_H
#define COLLECTOR_SCHEDULER_GPU_LOCK_H

#include <stdint.h>

// Times are on the monotonic clock.
struct gpu_lock {
  int socket; // -1 unless it is held
  int64_t taken_ns, usable_ns, needed_ns;
  // When another collector last sent a contention signal, and when we last sent one.
  int64_t contended_ns, refused_ns;
  // After a release under contention, the lock is left to the other collector until this time.
  int64_t yielding_until_ns;
};

#define GPU_LOCK_NONE ((struct gpu_lock){.socket = -1})

// Returns true if the lock is ours and a sampler may start. Keep calling while it is needed.
bool gpu_lock_take(struct gpu_lock *lock, const char *uuid, int64_t now_ns);
// Call when a process has died while sampling. The lock is unusable until the driver has cleaned
// up.
void gpu_lock_await_teardown(struct gpu_lock *lock, int64_t now_ns);
// True if it is time to turn the samplers off and release the lock.
bool gpu_lock_is_due(struct gpu_lock *lock, int64_t now_ns);
void gpu_lock_release(struct gpu_lock *lock, int64_t now_ns);

#endif
