// Makes a step mean the same in two runs.
#ifndef ANALYZER_COMPARE_STEPS_H
#define ANALYZER_COMPARE_STEPS_H

#include "analyzer/model/comparison.h"

// Chooses the interval to compare, and counts each side's steps in it.
void steps_choose(struct comparison *comparison);
// Corrects the steps. The functions' launches must still be those of the whole interval.
void steps_reconcile(struct comparison *comparison);

#endif
