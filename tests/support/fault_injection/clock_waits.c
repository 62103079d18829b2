// TSan does not intercept glibc's waits on a chosen clock, so its build maps them to ones it knows.
#include "collector/protocol/record_clock.h"

#include <pthread.h>
#include <semaphore.h>

static struct timespec as_real_time(clockid_t clock, const struct timespec *deadline) {
  return clock_timespec(deadline->tv_sec * SECOND + deadline->tv_nsec +
                        clock_offset_ns(clock, CLOCK_REALTIME));
}

int pthread_mutex_clocklock(pthread_mutex_t *mutex, clockid_t clockid,
                            const struct timespec *abstime) {
  struct timespec deadline = as_real_time(clockid, abstime);
  return pthread_mutex_timedlock(mutex, &deadline);
}

int sem_clockwait(sem_t *sem, clockid_t clock, const struct timespec *abstime) {
  struct timespec deadline = as_real_time(clock, abstime);
  return sem_timedwait(sem, &deadline);
}

int pthread_clockjoin_np(pthread_t th, void **thread_return, clockid_t clockid,
                         const struct timespec *abstime) {
  struct timespec deadline = as_real_time(clockid, abstime);
  return pthread_timedjoin_np(th, thread_return, &deadline);
}
