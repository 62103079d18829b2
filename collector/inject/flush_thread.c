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

#define SHORTEST_REST (2 * MILLISECOND)
#define LONGEST_REST (250 * MILLISECOND)

static pthread_t thread;
static sem_t roused;
static atomic_bool stopping;
static bool started;
static bool (*tend_hook)(void);
static void (*last_hook)(void);

static void *run(void *unused) {
  calls_ignore_thread();
  for (int64_t rest_ns = LONGEST_REST, due_ns = clock_steady_ns() + rest_ns; !stopping;) {
    struct timespec due = clock_timespec(due_ns);
    if (!sem_clockwait(&roused, CLOCK_MONOTONIC, &due)) {
      rest_ns = SHORTEST_REST;
      due_ns = MIN(due_ns, clock_steady_ns() + rest_ns);
    }
    if (clock_steady_ns() < due_ns) continue;
    rest_ns = MIN(2 * rest_ns, LONGEST_REST);
    due_ns = clock_steady_ns() + rest_ns;
    activity_flush(false);
    if (!tend_hook()) break;
    link_flush(LONGEST_REST);
  }
  last_hook();
  return unused;
}

void flusher_start(bool (*tend)(void), void (*last)(void)) {
  tend_hook = tend;
  last_hook = last;
  // The program's signals are for the program's threads.
  sigset_t all, before;
  sigfillset(&all);
  pthread_sigmask(SIG_SETMASK, &all, &before);
  sem_init(&roused, 0, 0);
  int failure = pthread_create(&thread, NULL, run, NULL);
  pthread_sigmask(SIG_SETMASK, &before, NULL);
  started = !failure;
  if (failure)
    link_note(NOTE_OTHER, "Records were flushed late, for want of a thread: %s.",
              strerror(failure));
}

void flusher_hurry(void) { sem_post(&roused); }

void flusher_stop(int64_t patience_ns) {
  stopping = true;
  sem_post(&roused);
  struct timespec deadline = clock_timespec(clock_steady_ns() + patience_ns);
  if (started) {
    pthread_clockjoin_np(thread, NULL, CLOCK_MONOTONIC, &deadline);
  } else {
    calls_ignore_thread();
    last_hook();
  }
}
