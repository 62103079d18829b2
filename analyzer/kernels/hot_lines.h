// Finds the source lines at which PC sampling saw a function's warps stall most often.
#ifndef ANALYZER_KERNELS_HOT_LINES_H
#define ANALYZER_KERNELS_HOT_LINES_H

#include "analyzer/model/catalog.h"

// Sets the function's hot lines. `rows` must be all of that function's rows, with those of each
// source line adjacent, and stalls_conclude must already have run on the function's stall mix.
// Returns false when memory runs out.
bool lines_find(struct function *function, const struct tables *tables, const struct line *rows,
                size_t count);

#endif
