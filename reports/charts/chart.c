// Lists the charts, and links to them from the Markdown report.
#include "reports/charts/chart.h"

#include "reports/charts/roofline.h"
#include "reports/charts/stalls.h"
#include "reports/charts/timeline.h"

#include <ctype.h>
#include <string.h>

const struct chart_kind chart_kinds[CHART_COUNT] = {
    [CHART_TIMELINE] = {"-timeline.svg", "Timeline, coloured by what limits each kernel",
                        chart_timeline_has_data, chart_timeline_draw},
    [CHART_ROOFLINE] = {"-roofline.svg",
                        "Roofline: how near each kernel is to the hardware's limit",
                        chart_roofline_has_data, chart_roofline_draw},
    [CHART_STALLS] = {"-stalls.svg", "Why each kernel's warps wait", chart_stalls_has_data,
                      chart_stalls_draw},
};

bool chart_is_shown(enum chart chart, const struct page *page) {
  return page->chart_stem && chart_kinds[chart].has_data(page);
}

void chart_link(FILE *out, enum chart chart, const struct page *page) {
  if (!chart_is_shown(chart, page)) return;
  fprintf(out, "\n![%s](", chart_kinds[chart].alt_text);
  // The user chose the file's name, so it is percent-encoded to stay one URL.
  for (const unsigned char *at = (const unsigned char *)page->chart_stem; *at; at++)
    fprintf(out, isalnum(*at) || strchr("-._", *at) ? "%c" : "%%%02X", *at);
  fprintf(out, "%s)\n", chart_kinds[chart].suffix);
}
