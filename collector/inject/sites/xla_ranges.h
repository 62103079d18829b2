// Follows the NVTX ranges that XLA opens around each module and each of its instructions. Under
// JAX, Python's stack says only which compiled function runs, whereas these say where each
// instruction was traced from.
#ifndef COLLECTOR_INJECT_SITES_XLA_RANGES_H
#define COLLECTOR_INJECT_SITES_XLA_RANGES_H

#include "collector/inject/stacks/described.h"

// The name of XLA's NVTX domain.
#define XLA_DOMAIN "TSL"

// The owner sets `described`, and initializes the mutex. The rest starts as zeroes.
struct xla_ranges {
  struct described *described;
  pthread_mutex_t lock;      // guards the members below
  struct hashmap registered; // the addresses of the domain's registered strings
  struct hashmap index;      // from a range's name and its module's stack to its place in `sites`
  ARRAY(struct site_key) sites;
};

// Call for each string that is registered in XLA's domain. It must never be freed.
void xla_ranges_register(struct xla_ranges *ranges, const char *text);
// Call for each push and pop in that domain. `payload` is nullptr if the range has none.
void xla_ranges_push(struct xla_ranges *ranges, const char *title, const void *payload,
                     size_t size);
void xla_ranges_pop(void);
// Returns the site of the calling thread's innermost instruction. Any part of it may be unknown.
struct site_key xla_ranges_site(void);

#endif
