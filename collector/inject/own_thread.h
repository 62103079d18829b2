// Starts a thread of the library's own.
#ifndef COLLECTOR_INJECT_OWN_THREAD_H
#define COLLECTOR_INJECT_OWN_THREAD_H

#include <pthread.h>
#include <signal.h>

// The thread blocks all signals, so that the program's handlers never run in it. Returns an error
// number, as pthread_create does.
static inline int own_thread_start(pthread_t *thread, void *(*run)(void *), void *argument) {
  sigset_t all, before;
  sigfillset(&all);
  pthread_sigmask(SIG_SETMASK, &all, &before);
  int failure = pthread_create(thread, nullptr, run, argument);
  pthread_sigmask(SIG_SETMASK, &before, nullptr);
  return failure;
}

#endif
