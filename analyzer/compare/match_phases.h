// Decides the phases of two runs together, so that they mean the same in both.
#ifndef ANALYZER_COMPARE_MATCH_PHASES_H
#define ANALYZER_COMPARE_MATCH_PHASES_H

#include "analyzer/model/comparison.h"
#include "analyzer/phases/roles.h"

struct stepped_run {
  struct segmentation segmentation;
  struct roles roles;
  const size_t *numbers;   // of its functions, from match_functions
  int partners[MAX_KINDS]; // the other run's group for each of its own, or UNKNOWN
};

// Matches the groups by their marks, else by their functions, else by their size. A group gets the
// higher role of itself and its partner. If the runs have no phase in common, neither keeps any.
// Returns false when memory runs out.
bool match_phases(struct stepped_run runs[SIDE_COUNT], struct comparison *comparison);
// Returns how many steps of its main phase a run had done when the other ended.
int64_t match_common_steps(const struct stepped_run runs[SIDE_COUNT], enum side side);

#endif
