// Where the time went: the windows of each device and of the job, and the time of each range.
#ifndef ANALYZER_TIMELINE_BREAKDOWN_H
#define ANALYZER_TIMELINE_BREAKDOWN_H

#include "analyzer/timeline/events.h"

struct breakdown;

// Needs the steady state. NULL when memory runs out.
struct breakdown *breakdown_new(struct results *results);
void breakdown_free(struct breakdown *breakdown);

void breakdown_add(struct breakdown *breakdown, const struct event *event, struct ranges *ranges);
// Fills in the results' windows.
void breakdown_conclude(struct breakdown *breakdown);

#endif
