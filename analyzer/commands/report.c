// gpuanalyze TRACE: writes the report, and puts charts beside it if it is Markdown in a file.
#include "analyzer/commands/commands.h"

#include "analyzer/commands/load.h"
#include "analyzer/commands/output.h"
#include "analyzer/timeline/excerpt.h"
#include "reports/charts/chart.h"
#include "reports/json/report.h"
#include "reports/markdown/report.h"

#include <stdlib.h>
#include <string.h>
#include <sys/stat.h>

static bool write_chart(enum chart chart, const char *stem, const struct page *page,
                        struct error *error) {
  char *path;
  if (asprintf(&path, "%s%s", stem, chart_kinds[chart].suffix) < 0) return FAIL_MEMORY(error);
  FILE *out = output_open(path, error);
  if (out) chart_kinds[chart].draw(out, page);
  bool written = out && output_close(out, path, true, error);
  free(path);
  return written;
}

// Only a regular file gets charts. A device, a pipe or a link such as /dev/stdout has no suitable
// folder to put them in.
static bool takes_charts(const char *path) {
  struct stat file;
  return path && !lstat(path, &file) && S_ISREG(file.st_mode);
}

static bool write_markdown(FILE *out, const struct options *options, struct loaded_trace *trace,
                           struct error *error) {
  struct excerpt excerpt = {};
  struct page page = page_of(&trace->results, options->top);
  char *stem = nullptr;
  bool done = true;
  if (takes_charts(options->output)) {
    const char *dot = strrchr(basename(options->output), '.');
    stem = strndup(options->output, dot ? (size_t)(dot - options->output) : SIZE_MAX / 2);
    done = (stem || FAIL_MEMORY(error)) &&
           excerpt_take(trace->reader, &trace->results, &excerpt, error);
    page.excerpt = &excerpt;
    page.chart_stem = stem ? basename(stem) : nullptr;
  }
  done = done && (markdown_report(out, &page) || FAIL_MEMORY(error));
  for (enum chart chart = 0; done && chart < CHART_COUNT; chart++)
    done = !chart_is_shown(chart, &page) || write_chart(chart, stem, &page, error);
  free(excerpt.operations.items);
  free(stem);
  return done;
}

static bool render(FILE *out, const struct options *options, struct loaded_trace *trace,
                   struct error *error) {
  if (options->format != AS_JSON) return write_markdown(out, options, trace, error);
  json_report(out, &trace->results);
  return true;
}

enum status command_report(const struct options *options, struct error *error) {
  struct loaded_trace trace = {};
  FILE *out = load_trace(&trace, options->words, options->word_count, options, error)
                  ? output_open(options->output, error)
                  : nullptr;
  bool done = out && output_close(out, options->output, render(out, options, &trace, error), error);
  load_free(&trace);
  return done ? STATUS_DONE : STATUS_BAD_INPUT;
}
