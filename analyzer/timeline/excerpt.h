// Picks the stretch of the timeline that shows a program best.
#ifndef ANALYZER_TIMELINE_EXCERPT_H
#define ANALYZER_TIMELINE_EXCERPT_H

#include "analyzer/model/results.h"
#include "schema/reader.h"

// One usual step, or else all from the first GPU operation. Free its operations.
bool excerpt_take(struct reader *reader, const struct results *results, struct excerpt *excerpt,
                  struct error *error);

#endif
