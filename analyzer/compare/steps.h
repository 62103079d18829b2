// Makes a step mean the same in two runs.
#ifndef ANALYZER_COMPARE_STEPS_H
#define ANALYZER_COMPARE_STEPS_H

#include "analyzer/compare/comparison.h"

// Sets each side's steps. The functions' launches must still be those of the whole steady state.
void steps_reconcile(struct comparison *comparison);

#endif
