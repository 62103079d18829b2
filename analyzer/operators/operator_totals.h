// Adds up the operators by family and by phase, and finds the framework that runs them.
#ifndef ANALYZER_OPERATORS_OPERATOR_TOTALS_H
#define ANALYZER_OPERATORS_OPERATOR_TOTALS_H

#include "analyzer/model/results.h"

// Completes the operators' results, once they have their models and `results` has its kernels.
// Returns false when memory runs out.
bool operator_totals_add_up(const struct results *results, struct operator_results *operators);

#endif
