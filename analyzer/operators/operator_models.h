// Joins the launches of each operator to the work that its shapes need.
#ifndef ANALYZER_OPERATORS_OPERATOR_MODELS_H
#define ANALYZER_OPERATORS_OPERATOR_MODELS_H

#include "analyzer/model/results.h"

// Makes the parts and the models. The results must have their sites and launch statistics. Returns
// false when memory runs out, and needs operator_models_free even then.
bool operator_models_build(const struct results *results, struct operator_results *operators);
void operator_models_free(struct operator_results *operators);

#endif
