// Keeps the modules that have line information, so that the launcher can resolve their samples.
#ifndef COLLECTOR_INJECT_PROFILE_MODULE_CACHE_H
#define COLLECTOR_INJECT_PROFILE_MODULE_CACHE_H

#include <stdint.h>

void module_cache_watch(void);
// Sends the module with this checksum unless that is done. Returns its id, or UNKNOWN.
int64_t module_cache_send(uint64_t checksum);

#endif
