// Flushes four times a second, or from 2 ms on at doubling intervals when hurried.
#include "collector/inject/flush_thread.h"

#include "collector/inject/connection.h"
#include "collector/inject/trace/activity.h"
#include "collector/inject/trace/driver_callbacks.h"
#include "collector/protocol/record_clock.h"

#include <pthread.h>
#include <semaphore.h>
#include <signal.h>
#include <stdatomic.h>
#include <string.h>

#define SHORTEST_INTERVAL (2 * MILLISECOND)
#define LONGEST_INTERVAL (250 * MILLISECOND)

static pthread_t thread;
static sem_t wakeup;
static atomic_bool stopping;
static bool started;
static bool (*tend_hook)(void);
static void (*last_hook)(void);

static void *run(void *unused) {
  driver_callbacks_ignore_thread();
  for (int64_t interval_ns = LONGEST_INTERVAL, due_ns = clock_steady_ns() + interval_ns;
       !stopping;) {
    struct timespec due = clock_timespec(due_ns);
    if (!sem_clockwait(&wakeup, CLOCK_MONOTONIC, &due)) {
      interval_ns = SHORTEST_INTERVAL;
      due_ns = MIN(due_ns, clock_steady_ns() + interval_ns);
    }
    if (clock_steady_ns() < due_ns) continue;
    interval_ns = MIN(2 * interval_ns, LONGEST_INTERVAL);
    due_ns = clock_steady_ns() + interval_ns;
    activity_flush(false);
    if (!tend_hook()) break;
    connection_flush(LONGEST_INTERVAL);
  }
  last_hook();
  return unused;
}

void flush_thread_start(bool (*tend)(void), void (*last)(void)) {
  tend_hook = tend;
  last_hook = last;
  // The program's signals are for the program's threads.
  sigset_t all, before;
  sigfillset(&all);
  pthread_sigmask(SIG_SETMASK, &all, &before);
  sem_init(&wakeup, 0, 0);
  int failure = pthread_create(&thread, NULL, run, NULL);
  pthread_sigmask(SIG_SETMASK, &before, NULL);
  started = !failure;
  if (failure)
    connection_note(NOTE_OTHER, "Records were flushed late, for want of a thread: %s.",
                    strerror(failure));
}

void flush_thread_hurry(void) { sem_post(&wakeup); }

void flush_thread_stop(int64_t timeout_ns) {
  stopping = true;
  sem_post(&wakeup);
  struct timespec deadline = clock_timespec(clock_steady_ns() + timeout_ns);
  if (started) {
    pthread_clockjoin_np(thread, NULL, CLOCK_MONOTONIC, &deadline);
  } else {
    driver_callbacks_ignore_thread();
    last_hook();
  }
}
