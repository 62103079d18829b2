// Reads a process's rank from the variables that torchrun, mpirun or srun set.
#ifndef COLLECTOR_PROTOCOL_RANK_ENV_H
#define COLLECTOR_PROTOCOL_RANK_ENV_H

#include <stdint.h>

// Both are UNKNOWN outside a job of several ranks.
struct rank_env {
  int64_t rank, ranks;
};

struct rank_env rank_env_read(void);

#endif
