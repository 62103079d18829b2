// A process's place in a job, as the job's own launcher has put it in the environment.
#ifndef COLLECTOR_PROTOCOL_RANK_ENV_H
#define COLLECTOR_PROTOCOL_RANK_ENV_H

#include <stdint.h>

// Both are UNKNOWN outside a job of several ranks.
struct place {
  int64_t rank, ranks;
};

struct place rank_find(void);

#endif
