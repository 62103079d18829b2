// Finds the same function in two builds.
#ifndef ANALYZER_COMPARE_MATCH_H
#define ANALYZER_COMPARE_MATCH_H

#include "analyzer/model/comparison.h"

// Needs only the catalogs. Adds an entry to the comparison for each function of either run, and
// sets `numbers` to the entry of each function in each catalog. Returns false when memory runs out.
bool match_functions(struct comparison *comparison, size_t *numbers[SIDE_COUNT]);

#endif
