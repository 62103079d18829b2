// Finds an anchor: a launch that recurs at regular intervals, and so can cut a run into steps.
#ifndef ANALYZER_PHASES_ANCHORS_H
#define ANALYZER_PHASES_ANCHORS_H

#include "analyzer/phases/block.h"

#define ANY UINT32_MAX

// A function, perhaps only directly after another, or only in one launch configuration.
struct anchor {
  uint32_t function, previous_function, config;
};

// Within one graph launch only an anchor's first occurrence counts, so a graph is never cut up.
// Returns the next occurrence after `at`, or the first if `at` is SIZE_MAX, or else `within.end`.
size_t anchor_next(const struct block *block, struct anchor anchor, struct stretch within,
                   size_t at);

// Whether two intervals have about as many launches.
static inline bool anchor_lengths_alike(size_t length, size_t usual) {
  return 5 * (length > usual ? length - usual : usual - length) <= usual;
}

struct anchor_choice {
  struct anchor anchor;
  struct stretch example; // a usual interval, from one occurrence to the next; empty if none recurs
  double time_ns;         // of the kernels in its regular intervals
};

// Looks at the free launches, and chooses the anchor with the longest regular intervals. Those may
// each hold several steps, which layers.h finds out. Returns false when memory runs out.
bool anchors_choose(const struct block *block, struct anchor_choice *choice);

#endif
