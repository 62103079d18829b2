// Compares the ranks of a job, each a process on a device, and names the one that the others await.
#ifndef ANALYZER_RANKS_H
#define ANALYZER_RANKS_H

#include "analyzer/timeline.h"
#include "schema/index.h"

// All zeroes is a valid start. Clear the index afterwards.
struct rank_tally {
  struct index index;
  size_t latest;
};

// Counts so much of a kernel's time. False when memory runs out.
bool ranks_add(struct rank_tally *tally, struct balance *balance, const struct event *kernel,
               int64_t counted_ns);
// Needs the windows.
void ranks_conclude(struct results *results);

#endif
