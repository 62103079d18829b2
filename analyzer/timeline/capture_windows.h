// A run that was traced only in capture windows is analysed on a clock that stops between them.
#ifndef ANALYZER_TIMELINE_CAPTURE_WINDOWS_H
#define ANALYZER_TIMELINE_CAPTURE_WINDOWS_H

#include "analyzer/model/time.h"

// Joins the windows of all processes, and in light mode weighs them. The windows need freeing even
// after a failure. Returns false when memory runs out.
bool capture_build(const struct tables *tables, struct capture *capture);

// Converts a time of the run to traced time, which is how much had been traced by then.
int64_t capture_time(const struct capture *capture, int64_t at_ns);
// Whether all of a span of the run was traced.
bool capture_holds(const struct capture *capture, struct span span);
// How many launches of the run a launch at this traced time stands for. It is 1 outside light mode.
double capture_weight(const struct capture *capture, int64_t traced_ns);

#endif
