// Finds the step that an iterative program repeats, and where its warm-up ends.
#ifndef ANALYZER_TIMELINE_PHASES_H
#define ANALYZER_TIMELINE_PHASES_H

#include "analyzer/timeline/events.h"

// `totals` are those of selection_count.
bool steady_find(const struct timeline *timeline, const struct launch_totals *totals,
                 struct steady_state *steady, struct error *error);

#endif
