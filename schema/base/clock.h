// Reads clocks, and keeps deadlines on the monotonic one, which no change of the date moves.
#ifndef SCHEMA_BASE_CLOCK_H
#define SCHEMA_BASE_CLOCK_H

#include <stdint.h>
#include <time.h>

#define MICROSECOND INT64_C(1000)
#define MILLISECOND INT64_C(1000000)
#define SECOND INT64_C(1000000000)

static inline int64_t clock_read_ns(clockid_t clock) {
  struct timespec now;
  clock_gettime(clock, &now);
  return now.tv_sec * SECOND + now.tv_nsec;
}

static inline int64_t clock_steady_ns(void) { return clock_read_ns(CLOCK_MONOTONIC); }

// Returns what to add to a recent time on one clock to have that time on another.
static inline int64_t clock_offset_ns(clockid_t from, clockid_t to) {
  return from == to ? 0 : clock_read_ns(to) - clock_read_ns(from);
}

static inline struct timespec clock_timespec(int64_t ns) {
  return (struct timespec){ns / SECOND, ns % SECOND};
}

static inline void clock_sleep(int64_t ns) {
  struct timespec length = clock_timespec(ns);
  nanosleep(&length, nullptr);
}

// A type of its own, so that the compiler rejects a comparison with the timestamp of a record.
struct deadline {
  int64_t monotonic_ns;
};

static inline struct deadline deadline_after(int64_t timeout_ns) {
  return (struct deadline){clock_steady_ns() + timeout_ns};
}

// Negative once the deadline has passed.
static inline int64_t deadline_left_ns(struct deadline deadline) {
  return deadline.monotonic_ns - clock_steady_ns();
}

static inline bool deadline_passed(struct deadline deadline) {
  return deadline_left_ns(deadline) <= 0;
}

#endif
