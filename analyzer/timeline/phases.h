// Finds the step that an iterative program repeats, and where its warm-up ends.
#ifndef ANALYZER_TIMELINE_PHASES_H
#define ANALYZER_TIMELINE_PHASES_H

#include "analyzer/timeline/events.h"

// Needs the catalog. Sets the results' busiest device, steady state and headline.
bool steady_find(struct reader *reader, struct results *results, struct error *error);

#endif
