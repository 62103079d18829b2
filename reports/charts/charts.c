// A figure with nothing to show is neither written nor linked.
#include "reports/charts/charts.h"

#include <ctype.h>
#include <string.h>

static bool has_operations(const struct page *page) {
  return page->excerpt->operations.count &&
         page->excerpt->span.end_ns > page->excerpt->span.start_ns;
}

static bool has_rooflines(const struct page *page) {
  for (size_t i = 0; i < MIN(page->shown, CHARTED_ROWS); i++)
    if (page->rows[i].kernel->roofline.known) return true;
  return false;
}

static bool has_stalls(const struct page *page) {
  for (size_t i = 0; i < MIN(page->shown, CHARTED_ROWS); i++)
    if (page->rows[i].kernel->stalls->shares.count) return true;
  return false;
}

const struct chart_kind chart_kinds[CHART_COUNT] = {
    [CHART_TIMELINE] = {"-timeline.svg", "Timeline, coloured by what limits each kernel",
                        has_operations, draw_timeline},
    [CHART_ROOFLINE] = {"-roofline.svg",
                        "Roofline: how near each kernel is to the hardware's limit", has_rooflines,
                        draw_roofline},
    [CHART_STALLS] = {"-stalls.svg", "Why each kernel's warps wait", has_stalls, draw_stalls},
};

bool chart_is_shown(enum chart chart, const struct page *page) {
  return page->chart_stem && chart_kinds[chart].has_data(page);
}

void chart_link(FILE *out, enum chart chart, const struct page *page) {
  if (!chart_is_shown(chart, page)) return;
  fprintf(out, "\n![%s](", chart_kinds[chart].words);
  for (const unsigned char *at = (const unsigned char *)page->chart_stem; *at; at++)
    fprintf(out, isalnum(*at) || strchr("-._", *at) ? "%c" : "%%%02X", *at);
  fprintf(out, "%s)\n", chart_kinds[chart].ending);
}
