// The chart of why the warps of the table's first kernels stall.
#ifndef REPORTS_CHARTS_STALLS_H
#define REPORTS_CHARTS_STALLS_H

#include "reports/page.h"

#include <stdio.h>

bool chart_stalls_has_data(const struct page *page);
// Writes a whole SVG document. Call it only if the chart has data.
void chart_stalls_draw(FILE *out, const struct page *page);

#endif
