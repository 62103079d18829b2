// The SVG figures that go beside a report.
#ifndef REPORTS_CHARTS_CHARTS_H
#define REPORTS_CHARTS_CHARTS_H

#include "reports/page.h"

#include <stdio.h>

enum chart { CHART_TIMELINE, CHART_ROOFLINE, CHART_STALLS, CHART_COUNT };

// The figures of single kernels show this many of the table's first rows.
enum { CHARTED_ROWS = 14 };

extern const struct chart_kind {
  const char *ending, *words;
  bool (*has_data)(const struct page *page);
  void (*draw)(FILE *out, const struct page *page);
} chart_kinds[CHART_COUNT];

bool chart_is_shown(enum chart chart, const struct page *page);
// The Markdown that shows it, if it is shown.
void chart_link(FILE *out, enum chart chart, const struct page *page);

void draw_timeline(FILE *out, const struct page *page);
void draw_roofline(FILE *out, const struct page *page);
void draw_stalls(FILE *out, const struct page *page);

#endif
