// Groups kernels by a key. The table of kernels, the advice and the diff all add up through this.
#ifndef ANALYZER_KERNELS_GROUPS_H
#define ANALYZER_KERNELS_GROUPS_H

#include "analyzer/model/kernel.h"

// Kernels whose keys are equal in both members form a group. A `major` of UNKNOWN is in no group.
struct group_key {
  int64_t major, minor;
};

typedef struct group_key group_key_of(const struct kernel *kernel, const void *context);

// Both group the listed kernels, and return false when memory runs out. The groups point into the
// list, and need groups_free even after a failure.
bool groups_build(const struct kernel_list *list, group_key_of *key_of, const void *context,
                  struct kernel_groups *groups);
// A row of the report's table is one kernel, or several of a function that has many configurations
// or runs on several GPUs. Kernels that run in no step have rows of their own, which come last.
bool groups_build_rows(const struct kernel_list *list, bool has_phases, struct kernel_groups *rows);
void groups_free(struct kernel_groups *groups);

#endif
