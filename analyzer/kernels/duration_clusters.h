// The spread of one configuration's durations: its median, and its clusters of like launches.
#ifndef ANALYZER_KERNELS_DURATION_CLUSTERS_H
#define ANALYZER_KERNELS_DURATION_CLUSTERS_H

#include "analyzer/model/results.h"

// Up to this many launches the figures are exact; past it they come from a uniform sample.
enum { KEPT_DURATIONS = 8192 };

// All zeroes is a valid start. Free `kept.items`.
struct durations {
  ARRAY(int64_t) kept;
  int64_t count;
};

// False when memory runs out.
bool durations_add(struct durations *durations, int64_t duration_ns);
// Sets the median, the spread and the clusters.
void durations_describe(struct durations *durations, struct launch_stats *stats);
// The cluster that a launch belongs to.
size_t durations_cluster(const struct launch_stats *stats, int64_t duration_ns);

#endif
