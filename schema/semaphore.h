// A wait that a signal does not end.
#ifndef SCHEMA_SEMAPHORE_H
#define SCHEMA_SEMAPHORE_H

#include <semaphore.h>

static inline void semaphore_await(sem_t *semaphore) {
  while (sem_wait(semaphore)) continue;
}

#endif
