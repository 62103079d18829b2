// The Markdown report's table of kernels, and the collapsed detail of each.
#ifndef REPORTS_MARKDOWN_KERNEL_TABLE_H
#define REPORTS_MARKDOWN_KERNEL_TABLE_H

#include "reports/page.h"

#include <stdio.h>

// Lists the page's `shown` rows, and sums up the rest in one. Prints nothing if there are no
// kernels.
void kernel_table_print(FILE *out, const struct page *page);

#endif
