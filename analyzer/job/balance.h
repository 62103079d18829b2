// Compares the ranks of a job, each a process on a device, and names the one that the others await.
#ifndef ANALYZER_JOB_BALANCE_H
#define ANALYZER_JOB_BALANCE_H

#include "analyzer/timeline/events.h"
#include "schema/base/hashmap.h"

// All zeroes is a valid start. Clear the index afterwards.
struct rank_tally {
  struct hashmap index;
  size_t latest;
};

// Counts so much of a kernel's time. False when memory runs out.
bool ranks_add(struct rank_tally *tally, struct balance *balance, const struct event *kernel,
               int64_t counted_ns);
// Needs the windows.
void ranks_conclude(struct results *results);

#endif
