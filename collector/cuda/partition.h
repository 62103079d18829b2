// The ways in which a program can have only a part of a GPU. Counters always cover the whole.
#ifndef COLLECTOR_CUDA_PARTITION_H
#define COLLECTOR_CUDA_PARTITION_H

#include <string.h>

enum partition { WHOLE_GPU, PARTITION_MIG, PARTITION_MPS, PARTITION_GREEN, PARTITION_COUNT };

static inline enum partition partition_of(const char *device_name, bool has_mps) {
  return strstr(device_name, " MIG ") ? PARTITION_MIG : has_mps ? PARTITION_MPS : WHOLE_GPU;
}

static inline const char *partition_problem(enum partition partition) {
  switch (partition) {
  case PARTITION_MIG: return "a MIG instance cannot be sampled; record on a whole GPU";
  case PARTITION_MPS:
    return "under MPS, other clients' kernels run unseen beside the program's; record without MPS";
  default:
    return "a green context has only some of the SMs, so budgets and serial fractions of kernels "
           "cannot be judged against the GPU's; record without one";
  }
}

#endif
