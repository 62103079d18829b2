// Compares the ranks of a job, and names the one that the others wait for.
#ifndef ANALYZER_JOB_BALANCE_H
#define ANALYZER_JOB_BALANCE_H

#include "analyzer/model/ranks.h"
#include "analyzer/timeline/events.h"
#include "schema/base/hashmap.h"

// All zeroes is a valid start.
struct rank_tally {
  struct balance balance;
  struct hashmap index_of_rank;
  size_t latest;
};

// Counts `counted_ns` of a kernel's time for its rank. Returns false when memory runs out.
bool rank_tally_add(struct rank_tally *tally, const struct event *kernel, int64_t counted_ns);
// Frees the tally, and returns a balance whose ranks the caller frees. `interval_ns` is the length
// of the time in which kernels were counted.
struct balance rank_tally_finish(struct rank_tally *tally, const struct tables *tables,
                                 double interval_ns);

#endif
