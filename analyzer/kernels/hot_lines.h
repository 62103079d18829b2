// The source lines at which a function's warps stall most.
#ifndef ANALYZER_KERNELS_HOT_LINES_H
#define ANALYZER_KERNELS_HOT_LINES_H

#include "analyzer/model/results.h"

// `rows` are all those of one function, whose stall mix must be concluded. Those of one line must
// lie together. False when memory runs out.
bool lines_find(struct function *function, const struct tables *tables, const struct line *rows,
                size_t count);

#endif
