// Writes folded stacks, from which flame graphs are drawn.
#ifndef REPORTS_EXPORT_FOLDED_H
#define REPORTS_EXPORT_FOLDED_H

#include "analyzer/model/results.h"
#include <stdio.h>

// Each line has a stack from its outermost frame, then the operator and the kernel, or else what
// the GPU did instead, and then the nanoseconds in the primary interval. Returns false when memory
// runs out.
bool folded_write(FILE *out, const struct results *results);

#endif
