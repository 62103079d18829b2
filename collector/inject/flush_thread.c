// Flushes four times a second. When hurried, it starts at 2 ms and doubles the interval from there.
#include "collector/inject/flush_thread.h"

#include "collector/inject/own_thread.h"
#include "collector/protocol/record_clock.h"

#include <string.h>

#define SHORTEST_INTERVAL (2 * MILLISECOND)
#define LONGEST_INTERVAL (250 * MILLISECOND)

static void *run(void *argument) {
  struct flush_thread *flusher = argument;
  flusher->hooks.begin();
  int64_t interval_ns = LONGEST_INTERVAL;
  for (struct deadline due = deadline_after(interval_ns); !flusher->stopping;) {
    struct timespec until = clock_timespec(due.monotonic_ns);
    if (!sem_clockwait(&flusher->wakeup, CLOCK_MONOTONIC, &until)) {
      interval_ns = SHORTEST_INTERVAL;
      if (deadline_left_ns(due) > interval_ns) due = deadline_after(interval_ns);
    }
    if (!deadline_passed(due)) continue;
    interval_ns = MIN(2 * interval_ns, LONGEST_INTERVAL);
    due = deadline_after(interval_ns);
    activity_flush(flusher->activity, false);
    if (!flusher->hooks.after_flush(flusher->hooks.context)) break;
    connection_flush(flusher->connection, LONGEST_INTERVAL);
  }
  flusher->hooks.end(flusher->hooks.context);
  return nullptr;
}

void flush_thread_start(struct flush_thread *flusher, struct flush_thread_hooks hooks) {
  flusher->hooks = hooks;
  sem_init(&flusher->wakeup, 0, 0);
  int failure = own_thread_start(&flusher->thread, run, flusher);
  flusher->started = !failure;
  if (failure)
    connection_note(flusher->connection, NOTE_OTHER,
                    "Records were flushed late, for want of a thread: %s.", strerror(failure));
}

void flush_thread_hurry(struct flush_thread *flusher) { sem_post(&flusher->wakeup); }

void flush_thread_stop(struct flush_thread *flusher, int64_t timeout_ns) {
  flusher->stopping = true;
  sem_post(&flusher->wakeup);
  struct timespec until = clock_timespec(deadline_after(timeout_ns).monotonic_ns);
  if (flusher->started) {
    pthread_clockjoin_np(flusher->thread, nullptr, CLOCK_MONOTONIC, &until);
  } else {
    flusher->hooks.begin();
    flusher->hooks.end(flusher->hooks.context);
  }
}
