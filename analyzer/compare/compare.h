// Compares two runs.
#ifndef ANALYZER_COMPARE_COMPARE_H
#define ANALYZER_COMPARE_COMPARE_H

#include "analyzer/model/comparison.h"

// `limit` is the gate's, or NaN for none. The comparison points into the results, and needs
// compare_free even after a failure. False when memory runs out.
bool compare(const struct results *base, const struct results *new, double limit,
             struct comparison *comparison);
void compare_free(struct comparison *comparison);

#endif
