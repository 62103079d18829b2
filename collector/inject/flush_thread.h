// The thread that flushes records on a timer, because CUPTI flushes nothing when a
// program is killed.
#ifndef COLLECTOR_INJECT_FLUSH_THREAD_H
#define COLLECTOR_INJECT_FLUSH_THREAD_H

#include "collector/inject/connection.h"
#include "collector/inject/trace/activity.h"

#include <pthread.h>
#include <semaphore.h>
#include <stdatomic.h>
#include <stdint.h>

// The owner's work, which runs in the thread.
struct flush_thread_hooks {
  void (*begin)(void);
  bool (*after_flush)(void *context); // returns false to end the thread
  void (*end)(void *context);
  void *context;
};

// The owner sets the two pointers. The rest starts as zeroes.
struct flush_thread {
  struct connection *connection;
  struct activity *activity;
  struct flush_thread_hooks hooks;
  pthread_t thread;
  sem_t wakeup;
  atomic_bool stopping;
  bool started;
};

// If no thread can be started, flush_thread_stop calls `begin` and `end` itself.
void flush_thread_start(struct flush_thread *flusher, struct flush_thread_hooks hooks);
// Flushes soon and then often for a while, so that gpucollect learns when a new kernel has ended.
void flush_thread_hurry(struct flush_thread *flusher);
// Stops the thread, and waits for the `end` hook to return. It takes no lock, because a signal
// handler that calls exit may have interrupted a thread that holds one.
void flush_thread_stop(struct flush_thread *flusher, int64_t timeout_ns);

#endif
