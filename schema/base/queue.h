// A wait that a signal does not end.
#ifndef SCHEMA_BASE_QUEUE_H
#define SCHEMA_BASE_QUEUE_H

#include <semaphore.h>

static inline void semaphore_await(sem_t *semaphore) {
  while (sem_wait(semaphore)) continue;
}

#endif
