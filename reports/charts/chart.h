// The SVG charts that are written beside a Markdown report.
#ifndef REPORTS_CHARTS_CHART_H
#define REPORTS_CHARTS_CHART_H

#include "reports/page.h"

#include <stdio.h>

enum chart { CHART_TIMELINE, CHART_ROOFLINE, CHART_STALLS, CHART_COUNT };

extern const struct chart_kind {
  const char *suffix; // follows the report's name, without its extension, in the chart's file name
  const char *alt_text;
  bool (*has_data)(const struct page *page);
  void (*draw)(FILE *out, const struct page *page);
} chart_kinds[CHART_COUNT];

// A chart is neither written nor linked if it has no data, or if the report has no folder for it.
bool chart_is_shown(enum chart chart, const struct page *page);
// Prints the Markdown image that shows the chart, or nothing if it is not shown.
void chart_link(FILE *out, enum chart chart, const struct page *page);

#endif
