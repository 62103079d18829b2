// Verdicts from the shapes of the operators, for kernels that the counters do not judge.
#ifndef ANALYZER_KERNELS_MODELLED_H
#define ANALYZER_KERNELS_MODELLED_H

#include "analyzer/model/operators.h"

// Returns a verdict for each configuration, whose budget is unknown unless its operators are near a
// roof. The caller frees them. Returns nullptr when memory runs out.
struct verdict *modelled_verdicts(const struct catalog *catalog,
                                  const struct operator_results *operators);

#endif
