// Gives each kernel its verdict, occupancy and roofline, and lists the kernels by their time.
#ifndef ANALYZER_KERNELS_KERNEL_LIST_H
#define ANALYZER_KERNELS_KERNEL_LIST_H

#include "analyzer/counters/attribute.h"
#include "analyzer/model/operators.h"

#include <regex.h>

// `stats` and `rates` are by configuration id, and the list points into `stats` and the catalog.
// With `only`, just the kernels whose name matches are listed, and it is an error if none does.
// The list needs kernel_list_free even after a failure.
bool kernel_list_build(const struct timeline *timeline, const struct launch_stats *stats,
                       const struct config_rates *rates, const struct operator_results *operators,
                       const regex_t *only, struct kernel_list *list, struct error *error);
void kernel_list_free(struct kernel_list *list);

#endif
