// Every threshold behind a verdict. docs/method.md gives the reason for each.
#ifndef ANALYZER_KERNELS_THRESHOLDS_H
#define ANALYZER_KERNELS_THRESHOLDS_H

#include "analyzer/model/results.h"

#define NEAR_PEAK 0.60
#define NEAR_TIE 0.05
#define ISSUE_LEAD 0.10
#define UNDERFILLED_IDLE 0.30
#define RAMP_NS 3000.0
#define MOSTLY_MEMORY_WAITS 0.50
#define PAGING 0.30

#define MAX_UNCERTAINTY 0.15
#define ENOUGH_SLICES 0.75
#define SAME_WORK 0.20
#define ENOUGH_TIME 0.50
#define LIKE_DURATION 1.3
#define GAP_RATIO 1.15

#define CONCURRENT 0.50
#define ENOUGH_PRESENCE 0.60
#define OWN_PART_OF_PEAK (1 / 3.0)
#define MOST_SLOWDOWN 2.0
#define ENOUGH_ROOM 0.75

static inline bool is_concurrent(const struct launch_stats *stats) {
  return stats->overlapped >= CONCURRENT;
}

#endif
