// The detail that the Markdown report gives for one kernel.
#ifndef REPORTS_MARKDOWN_KERNEL_DETAIL_H
#define REPORTS_MARKDOWN_KERNEL_DETAIL_H

#include "analyzer/model/results.h"

#include <stdio.h>

// Stall reasons, and other names in a narrow column, are cut at this length.
enum { REASON_BYTES = 60 };

// `has_counters` says whether the trace has any PM samples. If it has none, the summary says so
// once, and the detail does not repeat "not measured" for every kernel.
void kernel_detail_print(FILE *out, const struct kernel *kernel, bool has_counters);

// These two phrases also appear in the table of kernels. Dimensions print as "8×4", without
// trailing ones.
void kernel_detail_dimensions(FILE *out, int64_t x, int64_t y, int64_t z);
void kernel_detail_line(FILE *out, const struct hot_line *line);
void kernel_detail_verdict(FILE *out, const struct verdict *verdict);

#endif
