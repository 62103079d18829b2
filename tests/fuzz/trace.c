// A file of any format goes through the whole analysis, and into each report.
#include "analyzer/analyze.h"
#include "analyzer/commands/load.h"
#include "analyzer/compare/compare.h"
#include "analyzer/timeline/excerpt.h"
#include "reports/charts/chart.h"
#include "reports/export/perfetto.h"
#include "reports/json/report.h"
#include "reports/markdown/diff.h"
#include "reports/markdown/report.h"
#include "schema/base/escape.h"
#include "tests/fuzz/fuzz.h"

static void render(FILE *out, struct loaded_trace *trace) {
  struct results *results = &trace->results;
  struct error error;
  struct page page = page_of(results, 20);
  struct excerpt excerpt = {};
  struct comparison comparison;
  if (excerpt_take(trace->reader, results, &excerpt, &error)) {
    page.excerpt = &excerpt, page.chart_stem = "report";
    markdown_report(out, &page);
    for (enum chart chart = 0; chart < CHART_COUNT; chart++)
      if (chart_is_shown(chart, &page)) chart_kinds[chart].draw(out, &page);
  }
  json_report(out, results);
  perfetto_write(out, &(struct source){trace->reader, results}, &error);
  struct results base = {}, new = {};
  if (!compare(&(struct compare_input){{trace->reader, trace->reader}, {"base", "new"}},
               (struct results *[]){&base, &new}, &comparison, &error) ||
      comparison.gate.outcome == GATE_FAILED)
    abort();
  markdown_diff(out, &comparison, 20);
  compare_free(&comparison);
  analyze_free(&base);
  analyze_free(&new);
  free(excerpt.operations.items);
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size) {
  static FILE *out;
  if (!out) escape_prepare(), out = fopen("/dev/null", "w");
  struct loaded_trace trace = {};
  struct error error;
  char *path = file_of(data, size);
  // Some inputs are read as a job of two ranks.
  size_t ranks = size && data[size - 1] % 4 == 1 ? 2 : 1;
  if (load_trace(&trace, (char *[]){path, path}, ranks, &(struct options){COMMAND_REPORT}, &error))
    render(out, &trace);
  load_free(&trace);
  return 0;
}
