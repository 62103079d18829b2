// Cuts the free launches of a block into the steps of one loop.
#ifndef ANALYZER_PHASES_LOOPS_H
#define ANALYZER_PHASES_LOOPS_H

#include "analyzer/phases/anchors.h"

struct loop {
  struct anchor anchor;
  size_t length; // of a usual step
  size_t offset; // of the anchor in that step
  uint32_t first_function, last_function;
};

// Works out where in the interval between two anchors a step starts. Returns false when memory runs
// out.
bool loop_make(const struct block *block, const struct anchor_choice *choice, struct loop *loop);

// Returns false to stop. It may take the launches of the step. `adjoins` tells whether the next
// step follows at once.
typedef bool step_visitor(void *context, struct stretch step, bool adjoins);
// Visits, in order, each stretch around an anchor that is about as long as a step.
bool loop_cut(const struct block *block, const struct loop *loop, step_visitor *visit,
              void *context);

#endif
