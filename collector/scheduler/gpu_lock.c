// The lock is an abstract socket named after the GPU. There is no file to tamper with, and the
// kernel frees the name however its holder dies. A collector that finds it taken connects to it, as
// a contention signal.
#include "collector/scheduler/gpu_lock.h"

#include "collector/protocol/framing.h"
#include "collector/scheduler/policy.h"

#include <unistd.h>

enum { WAITERS = 64 };

static bool is_contended(const struct gpu_lock *lock, int64_t now_ns) {
  return now_ns - lock->contended_ns < policy.contention_lifetime_ns;
}

static bool slot_is_over(const struct gpu_lock *lock, int64_t now_ns) {
  return is_contended(lock, now_ns) && now_ns - lock->taken_ns > policy.longest_contended_slot_ns;
}

static void try_to_take(struct gpu_lock *lock, const char *uuid, int64_t now_ns) {
  struct sockaddr_un address;
  socklen_t size = framing_address(&address, uuid);
  int own = socket(AF_UNIX, SOCK_STREAM | SOCK_CLOEXEC | SOCK_NONBLOCK, 0);
  if (own >= 0 && !bind(own, (struct sockaddr *)&address, size) && !listen(own, WAITERS)) {
    lock->socket = own;
    lock->taken_ns = now_ns;
    // The lock was taken a moment ago, so its last holder may have been killed while sampling.
    if (now_ns - lock->refused_ns < policy.contention_lifetime_ns)
      gpu_lock_await_teardown(lock, now_ns);
    return;
  }
  if (now_ns - lock->refused_ns >= policy.contention_interval_ns) {
    lock->refused_ns = now_ns;
    // NOLINTNEXTLINE(clang-analyzer-unix.StdCLibraryFunctions): with -1 it only fails.
    (void)!connect(own, (struct sockaddr *)&address, size);
  }
  if (own >= 0) close(own);
}

bool gpu_lock_take(struct gpu_lock *lock, const char *uuid, int64_t now_ns) {
  lock->needed_ns = now_ns;
  if (lock->socket < 0 && now_ns >= lock->yielding_until_ns) try_to_take(lock, uuid, now_ns);
  return lock->socket >= 0 && now_ns >= lock->usable_ns && !slot_is_over(lock, now_ns);
}

void gpu_lock_await_teardown(struct gpu_lock *lock, int64_t now_ns) {
  lock->usable_ns = now_ns + policy.teardown_ns;
}

bool gpu_lock_is_due(struct gpu_lock *lock, int64_t now_ns) {
  if (lock->socket < 0) return false;
  for (int i = 0, waiter;
       i < WAITERS && (waiter = accept4(lock->socket, nullptr, nullptr, SOCK_CLOEXEC)) >= 0; i++) {
    lock->contended_ns = now_ns;
    close(waiter);
  }
  return now_ns >= lock->usable_ns &&
         (slot_is_over(lock, now_ns) ||
          now_ns - lock->needed_ns >
              (is_contended(lock, now_ns) ? policy.idle_contended_lock_ns : policy.idle_lock_ns));
}

void gpu_lock_release(struct gpu_lock *lock, int64_t now_ns) {
  if (lock->socket < 0) return;
  close(lock->socket);
  lock->socket = -1;
  if (is_contended(lock, now_ns)) lock->yielding_until_ns = now_ns + policy.contention_lifetime_ns;
}
