// Finds the same function in two builds.
#ifndef ANALYZER_COMPARE_MATCH_H
#define ANALYZER_COMPARE_MATCH_H

#include "analyzer/model/comparison.h"

// Adds an entry for each function of either side, with only that and its heaviest kernels set.
// `places` gets each side's entry for each of its functions. False when memory runs out.
bool match_functions(struct comparison *comparison, size_t *places[SIDE_COUNT]);

#endif
