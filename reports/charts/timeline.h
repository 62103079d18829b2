// The chart of a short stretch of the GPU's timeline. Both functions need the page's excerpt.
#ifndef REPORTS_CHARTS_TIMELINE_H
#define REPORTS_CHARTS_TIMELINE_H

#include "reports/page.h"

#include <stdio.h>

bool chart_timeline_has_data(const struct page *page);
// Writes a whole SVG document. Call it only if the chart has data.
void chart_timeline_draw(FILE *out, const struct page *page);

#endif
