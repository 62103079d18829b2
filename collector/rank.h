// A process's place in a job, as the job's own launcher has put it in the environment.
#ifndef COLLECTOR_RANK_H
#define COLLECTOR_RANK_H

#include <stdint.h>

// Both are UNKNOWN outside a job of several ranks.
struct place {
  int64_t rank, ranks;
};

struct place rank_find(void);

#endif
