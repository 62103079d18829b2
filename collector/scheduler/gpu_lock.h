// The right to sample one GPU, which all collectors on the machine share.
#ifndef COLLECTOR_SCHEDULER_GPU_LOCK_H
#define COLLECTOR_SCHEDULER_GPU_LOCK_H

#include <stdbool.h>
#include <stdint.h>

// Times are on clock_steady_ns.
struct lock {
  int socket; // -1 unless it is held
  int64_t taken_ns, usable_ns, needed_ns;
  int64_t knocked_ns, refused_ns; // when another collector last asked for it, and we did in vain
  int64_t resting_until_ns;
};

#define LOCK_NONE ((struct lock){.socket = -1})

// True if it is ours and a sampler may start. Ask again for as long as it is wanted.
bool lock_take(struct lock *lock, const char *uuid, int64_t now_ns);
// A process died with a sampler on, which the driver takes a moment to clean up after.
void lock_await_teardown(struct lock *lock, int64_t now_ns);
// Whether it is time to turn the samplers off and release it.
bool lock_is_due(struct lock *lock, int64_t now_ns);
void lock_release(struct lock *lock, int64_t now_ns);

#endif
