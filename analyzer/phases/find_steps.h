// The first pass over the events, which cuts the busiest GPU's launches into steps.
#ifndef ANALYZER_PHASES_FIND_STEPS_H
#define ANALYZER_PHASES_FIND_STEPS_H

#include "analyzer/phases/segmentation.h"
#include "analyzer/timeline/events.h"

// `totals` are those of selection_count. The segmentation must start as all zeroes, and needs
// segmentation_free even after a failure.
bool find_steps(const struct timeline *timeline, const struct launch_totals *totals,
                struct segmentation *segmentation, struct error *error);

#endif
