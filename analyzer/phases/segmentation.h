// A run's launches, cut into steps and the leftovers between them, and sorted into kinds.
// This says only what repeats. roles.h decides which kinds are phases.
#ifndef ANALYZER_PHASES_SEGMENTATION_H
#define ANALYZER_PHASES_SEGMENTATION_H

#include "analyzer/model/catalog.h"
#include "analyzer/phases/mix.h"

enum origin {
  FROM_MARK,   // the program's own NVTX range says that this is a step
  FROM_LOOP,   // a stretch of launches that repeats
  FROM_NEITHER // a leftover between steps
};

// Steps, or leftovers, that run much the same functions.
struct kind {
  enum origin origin;
  int source;      // which mark name, or which loop
  struct mix mix;  // of its first member
  size_t launches; // likewise
};

enum {
  MAX_KINDS = 256,
  // These stand in for a kind.
  PARTIAL_STEP = -1, // it was cut off by the start or the end of tracing
  UNIQUE_WORK = -2   // a leftover for which no more kinds could be made
};

// One step or one leftover. In a very long run, a piece holds several consecutive steps.
struct piece {
  int64_t start_ns;
  int64_t work_end_ns; // when its last kernel ends, or its mark if that is later
  int64_t steps, launches;
  double kernel_ns;
  int kind;
};

// All zeroes is a valid start.
struct segmentation {
  int64_t device;          // the one with most kernel time, whose launches are cut into steps
  int64_t end_ns;          // of the trace
  int64_t queued_until_ns; // kernels before this were launched before the trace began
  int64_t launches,
      concurrent_launches; // the second are those that start while another kernel runs
  ARRAY(struct kind) kinds;
  ARRAY(struct piece) pieces; // in order of time
  int64_t steps_per_piece;    // up to this many are joined, or 0 while no steps are
  ARRAY(struct span) pauses;  // of the collector, by rising start
  ARRAY(char *) mark_names;   // with their numbers taken out
};

// Both return false when memory runs out. With 0 `steps`, a piece extends the one before it.
bool segmentation_add_piece(struct segmentation *segmentation, struct piece piece);
bool segmentation_add_kind(struct segmentation *segmentation, struct kind kind);
void segmentation_free(struct segmentation *segmentation);

#endif
