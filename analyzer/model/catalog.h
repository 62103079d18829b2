// Lists a trace's devices, functions and kernels, with all that its tables alone can tell.
#ifndef ANALYZER_MODEL_CATALOG_H
#define ANALYZER_MODEL_CATALOG_H

#include "analyzer/model/results.h"

// Leaves the kernels in the order of their configurations' ids. False when memory runs out.
bool catalog_build(struct results *results);

#endif
