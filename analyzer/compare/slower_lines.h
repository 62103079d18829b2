// Finds the lines of the host's code that cost more in NEW than in BASE.
#ifndef ANALYZER_COMPARE_SLOWER_LINES_H
#define ANALYZER_COMPARE_SLOWER_LINES_H

#include "analyzer/model/comparison.h"

// The comparison must have its totals. Returns false when memory runs out.
bool slower_lines_find(struct comparison *comparison);

#endif
