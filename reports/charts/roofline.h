// The roofline chart of the table's first kernels.
#ifndef REPORTS_CHARTS_ROOFLINE_H
#define REPORTS_CHARTS_ROOFLINE_H

#include "reports/page.h"

#include <stdio.h>

bool chart_roofline_has_data(const struct page *page);
// Writes a whole SVG document. Call it only if the chart has data.
void chart_roofline_draw(FILE *out, const struct page *page);

#endif
