// Adds up what BASE's work costs in each run: its phases, and its one-off GPU work.
#ifndef ANALYZER_COMPARE_TOTALS_H
#define ANALYZER_COMPARE_TOTALS_H

#include "analyzer/model/comparison.h"

// Needs the matched functions and phases, and fills in all their times. Returns false when memory
// runs out.
bool totals_compare(struct comparison *comparison);

#endif
