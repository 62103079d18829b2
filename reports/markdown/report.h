// Renders results as the Markdown report.
#ifndef REPORTS_MARKDOWN_REPORT_H
#define REPORTS_MARKDOWN_REPORT_H

#include "reports/page.h"

#include <stdio.h>

// Lowers the page's `shown` rows until the report fits in a pull request's comment, so draw the
// charts afterwards. Returns false, having written nothing, when memory runs out.
bool markdown_report(FILE *out, struct page *page);

#endif
