// Renders results as the Markdown report.
#ifndef REPORTS_MARKDOWN_REPORT_H
#define REPORTS_MARKDOWN_REPORT_H

#include "reports/page.h"

#include <stdio.h>

// Cuts the rows shown to as many as fit in a pull request's comment. False when memory runs out.
bool markdown_report(FILE *out, struct page *page);

#endif
