// Counts the launches that the analysis is about: all, or those that --range selects.
#ifndef ANALYZER_TIMELINE_SELECTION_H
#define ANALYZER_TIMELINE_SELECTION_H

#include "analyzer/timeline/events.h"

// Sets `*totals` to an array by configuration id, which the caller frees even after a failure.
// Fails if no range has the selected name.
bool selection_count(const struct timeline *timeline, struct launch_totals **totals,
                     struct error *error);

#endif
