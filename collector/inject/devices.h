// Describes to gpucollect the GPUs that this process can see.
#ifndef COLLECTOR_INJECT_DEVICES_H
#define COLLECTOR_INJECT_DEVICES_H

#include "collector/inject/connection.h"

#include <pthread.h>
#include <stdatomic.h>

// The owner sets `connection` and initializes the mutex.
struct devices {
  struct connection *connection;
  pthread_mutex_t lock;
  atomic_bool described;
};

// Only the first call does anything. It calls the driver, so cuInit must have returned.
void devices_describe(struct devices *devices);

#endif
