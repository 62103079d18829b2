// All that the Markdown report says of one kernel.
#ifndef REPORTS_MARKDOWN_KERNEL_DETAIL_H
#define REPORTS_MARKDOWN_KERNEL_DETAIL_H

#include "analyzer/model/results.h"

#include <stdio.h>

enum { REASON_BYTES = 60 };

// Unless the trace `has_counters`, their absence is not told of again for each kernel.
void kernel_detail_print(FILE *out, const struct kernel *kernel, bool has_counters);

// The table of kernels shares these phrases.
void kernel_detail_dimensions(FILE *out, int64_t x, int64_t y, int64_t z);
void kernel_detail_verdict(FILE *out, const struct verdict *verdict);

#endif
