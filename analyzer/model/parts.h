// The parts into which time is split.
#ifndef ANALYZER_MODEL_PARTS_H
#define ANALYZER_MODEL_PARTS_H

#include "schema/base/array.h"
#include "schema/records.h"

// The kinds of time. A moment to which several apply counts as the first of them.
enum part {
  PART_KERNELS,
  PART_COMMUNICATION,
  PART_COPIES,
  PART_OUTSIDE, // of the range that --range selects; no interval includes this time
  PART_COLLECTOR,
  PART_IDLE_LOAD,
  PART_IDLE_ALLOCATE,
  PART_IDLE_LAUNCH,
  PART_IDLE_SYNC,
  PART_IDLE_HOST,
  PART_COUNT,
  PART_FIRST_IDLE = PART_IDLE_LOAD
};

static inline int64_t idle_ns(const int64_t parts_ns[PART_COUNT]) {
  int64_t sum_ns = 0;
  for (enum part part = PART_FIRST_IDLE; part < PART_COUNT; part++) sum_ns += parts_ns[part];
  return sum_ns;
}

#endif
