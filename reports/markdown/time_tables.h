// The Markdown report's section on where the time went: by cause, range, rank and kind of copy.
#ifndef REPORTS_MARKDOWN_TIME_TABLES_H
#define REPORTS_MARKDOWN_TIME_TABLES_H

#include "reports/page.h"

#include <stdio.h>

void time_tables_print(FILE *out, const struct page *page);

#endif
