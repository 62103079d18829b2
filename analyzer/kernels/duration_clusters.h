// Summarises the durations of one configuration's launches: their median, and the duration clusters
// into which they fall.
#ifndef ANALYZER_KERNELS_DURATION_CLUSTERS_H
#define ANALYZER_KERNELS_DURATION_CLUSTERS_H

#include "analyzer/model/kernel.h"

// The figures are exact for up to this many launches. Beyond that they come from a uniform sample.
enum { KEPT_DURATIONS = 8192 };

// All zeroes is a valid initial state. The owner must free `kept.items`.
struct durations {
  ARRAY(int64_t) kept;
  int64_t count; // of all the launches, including those that were not kept
};

// Returns false when memory runs out.
bool durations_add(struct durations *durations, int64_t duration_ns);
// Sets the median, the spread and the clusters in `stats`, and sorts the kept durations. If there
// are none, it only sets the median to UNKNOWN.
void durations_describe(struct durations *durations, struct launch_stats *stats);
// Returns the index of the cluster that is nearest to a launch of this duration.
size_t durations_cluster(const struct launch_stats *stats, int64_t duration_ns);

#endif
