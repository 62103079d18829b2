// The Markdown report's table of kernels, and the folded detail of each.
#ifndef REPORTS_MARKDOWN_KERNEL_TABLE_H
#define REPORTS_MARKDOWN_KERNEL_TABLE_H

#include "reports/page.h"

#include <stdio.h>

void kernel_table_print(FILE *out, const struct page *page);

#endif
