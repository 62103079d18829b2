// Lays out a run's time: every nanosecond is in one step, or in start-up, one-off work or the end.
#ifndef ANALYZER_PHASES_PLAN_H
#define ANALYZER_PHASES_PLAN_H

#include "analyzer/phases/roles.h"

// What lies between steps after `common_steps` steps of the main phase is marked as late. The plan
// needs plan_free even after a failure. Returns false when memory runs out.
bool plan_make(const struct catalog *catalog, const struct segmentation *segmentation,
               const struct roles *roles, int64_t common_steps, struct phase_plan *plan);
void plan_free(struct phase_plan *plan);

#endif
