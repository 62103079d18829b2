// Decides whether two runs can be compared, and whether the new one is too slow.
#ifndef ANALYZER_COMPARE_CI_GATE_H
#define ANALYZER_COMPARE_CI_GATE_H

#include "analyzer/model/comparison.h"

// Adds the warnings, and judges the gate unless the limit is NaN.
void gate_judge(struct comparison *comparison, double limit);

#endif
