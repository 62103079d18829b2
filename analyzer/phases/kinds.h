// Sorts steps and leftovers into kinds, by the functions that they run.
#ifndef ANALYZER_PHASES_KINDS_H
#define ANALYZER_PHASES_KINDS_H

#include "analyzer/phases/block.h"
#include "analyzer/phases/segmentation.h"
#include "schema/base/hashmap.h"

// This stands in for the kind of launches that belong to the step before them.
enum { REST_OF_STEP = -3 };

// Set the first member, and leave the rest zero.
struct kinds {
  struct segmentation *segmentation;
  struct hashmap kind_of_set; // remembers the answer for a set of functions
  size_t remembered;
  uint64_t latest_set;
  int latest_kind;
  struct mix mix;
};

struct leftover {
  struct stretch stretch;
  int kind_before, kind_after; // of the steps around it, or a negative number
  bool opens, closes;          // whether tracing starts or stops at that end of it
};

void kinds_free(struct kinds *kinds);

// All of these return false when memory runs out.

// The kind is UNIQUE_WORK for a stretch that is too unlike the loop's first step to be one of its.
bool kinds_of_step(struct kinds *kinds, struct block *block, struct stretch step,
                   enum origin origin, int source, int *kind);
// Tests a stretch against the loop's first step more strictly, by how often each function runs.
bool kinds_is_whole_step(struct kinds *kinds, struct block *block, struct stretch step, int loop,
                         bool *whole);
// The kind may also be REST_OF_STEP, PARTIAL_STEP or UNIQUE_WORK.
bool kinds_of_leftover(struct kinds *kinds, struct block *block, const struct leftover *leftover,
                       int *kind);
// The start of a run may end with the first of some leftovers that recur, as with a first prefill.
// If so, this moves those launches from the leftover to `tail`, which is otherwise empty.
bool kinds_split_tail(struct kinds *kinds, struct block *block, struct leftover *leftover,
                      struct stretch *tail, int *kind);
// Gives the largest share of the stretch's launches that is in the functions of one kind.
bool kinds_known_share(struct kinds *kinds, struct block *block, struct stretch stretch,
                       double *share);

#endif
