// Keeps the modules that have line information, so that gpucollect can map PC samples to source.
#ifndef COLLECTOR_INJECT_PROFILE_MODULE_CACHE_H
#define COLLECTOR_INJECT_PROFILE_MODULE_CACHE_H

#include "collector/cuda/loader.h"
#include "collector/inject/connection.h"

#include <pthread.h>
#include <stdint.h>

// The owner sets `connection` and initializes the mutex. The rest starts as zeroes.
struct module_cache {
  struct connection *connection;
  pthread_mutex_t lock;
  ARRAY(struct kept_module) kept;
  struct hashmap places; // from a checksum to a position in `kept`
  size_t kept_bytes;
  int64_t sent_count;
};

// Registers CUPTI's checksum callback. It has no user pointer, so the owner supplies one that calls
// module_cache_add.
void module_cache_watch(struct module_cache *cache, CUpti_ComputeCrcCallbackFunc on_module);
// Computes a module's checksum, and keeps a copy of the module if it has line information.
void module_cache_add(struct module_cache *cache, const void *start, size_t size,
                      uint64_t *checksum);
// Sends the module with this checksum, unless it has been sent. Returns its id, or UNKNOWN.
int64_t module_cache_send(struct module_cache *cache, uint64_t checksum);

#endif
