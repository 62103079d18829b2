// Splits the time of each device, and of the whole job, into its parts, for each place of the plan.
#ifndef ANALYZER_TIMELINE_BREAKDOWN_H
#define ANALYZER_TIMELINE_BREAKDOWN_H

#include "analyzer/timeline/events.h"

struct breakdown;

// The timeline must have its plan. The sites get their idle time. Returns nullptr when memory runs
// out.
struct breakdown *breakdown_new(const struct timeline *timeline, struct site_list *sites,
                                bool with_gaps);
void breakdown_free(struct breakdown *breakdown);

// Returns the job's time so far, by part. After a range starts or ends, that is up to its moment.
const int64_t *breakdown_add(struct breakdown *breakdown, const struct event *event);
// The caller frees the arrays in `time`, even after a failure. Returns false when memory runs out.
bool breakdown_finish(struct breakdown *breakdown, struct time_breakdown *time);

#endif
