// A run that was traced only in windows is analysed as if the time between them had not been.
#ifndef ANALYZER_TIMELINE_CAPTURE_WINDOWS_H
#define ANALYZER_TIMELINE_CAPTURE_WINDOWS_H

#include "analyzer/model/results.h"

// Joins the windows of all processes, and weighs them. False when memory runs out.
bool traced_build(struct results *results);

// Once the kernels' totals are known, scales the time busy like them, and adds the rests to the
// span.
void traced_conclude(struct results *results);

// The time that had been traced by a moment of the run.
int64_t traced_time(const struct traced *traced, int64_t at_ns);
bool traced_holds(const struct traced *traced, struct span span);
// How many launches of the run one at this traced time stands for. It is 1 except in light mode.
double traced_weight(const struct traced *traced, int64_t traced_ns);

#endif
