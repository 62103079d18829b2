// Tells the launcher about the GPUs that this process sees.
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

// Acts once. It calls the driver, so cuInit must have returned.
void devices_describe(struct devices *devices);

#endif
