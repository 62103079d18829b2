// How evenly the ranks of a job share its work.
#ifndef ANALYZER_MODEL_RANKS_H
#define ANALYZER_MODEL_RANKS_H

#include "schema/base/array.h"

#include <stdint.h>

// One process on one device, in the primary interval.
struct rank {
  int64_t process, device, first_ns, last_ns, pid;
  int64_t number; // as torchrun, mpirun or srun gave it
  double compute_ns, communication_ns;
};

struct balance {
  ARRAY(struct rank) ranks;     // empty unless there are several
  const struct rank *straggler; // the rank that the others wait for, or nullptr
  double imbalance; // how much longer the busiest rank computes than the mean, as a share
  double lost_ns;   // how long the mean rank waits for the straggler
};

#endif
