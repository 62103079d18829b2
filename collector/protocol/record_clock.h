// The collector's two clocks.
#ifndef COLLECTOR_PROTOCOL_RECORD_CLOCK_H
#define COLLECTOR_PROTOCOL_RECORD_CLOCK_H

#include <stdbool.h>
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

// The clock that CUPTI stamps its records with: CLOCK_REALTIME, or under WSL CLOCK_MONOTONIC_RAW.
extern clockid_t clock_of_records;
// The launcher chooses it, before the program starts. False when memory runs out.
bool clock_choose(clockid_t clock);
// The injected library calls this before it reads any time.
void clock_follow_launcher(void);

// For records.
static inline int64_t clock_record_ns(void) { return clock_read_ns(clock_of_records); }
// For deadlines and the sampling schedule: it is never set.
static inline int64_t clock_steady_ns(void) { return clock_read_ns(CLOCK_MONOTONIC); }

// What to add to a recent time on one clock to have it on another.
static inline int64_t clock_offset_ns(clockid_t from, clockid_t to) {
  return from == to ? 0 : clock_read_ns(to) - clock_read_ns(from);
}

static inline struct timespec clock_timespec(int64_t ns) {
  return (struct timespec){ns / SECOND, ns % SECOND};
}

static inline void clock_sleep(int64_t ns) {
  struct timespec length = clock_timespec(ns);
  nanosleep(&length, NULL);
}

#endif
