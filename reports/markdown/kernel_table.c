// A column that would be empty is left out.
#include "reports/markdown/kernel_table.h"

#include "reports/charts/charts.h"
#include "reports/labels.h"
#include "reports/markdown/escape.h"
#include "reports/markdown/kernel_detail.h"

#include <ctype.h>
#include <inttypes.h>

struct columns {
  bool limit, serial, estimates, occupancy, achieved, stall, launcher, budgets[BUDGET_COUNT];
};

static bool is_estimate(const struct kernel *kernel) {
  return isnan(kernel->sm_active) && !isnan(kernel->serial_fraction);
}

static struct columns choose_columns(const struct page *page) {
  struct columns columns = {0};
  for (const struct kernel_row *row = page->rows; row < page->rows + page->shown; row++) {
    const struct kernel *kernel = row->kernel;
    columns.budgets[kernel->verdict.budget] = true;
    columns.limit |= kernel->verdict.budget != BUDGET_UNKNOWN;
    columns.serial |= !isnan(kernel->serial_fraction);
    columns.estimates |= is_estimate(kernel);
    columns.achieved |= !isnan(kernel->occupancy.achieved);
    columns.occupancy |= !isnan(kernel->occupancy.theoretical) || columns.achieved;
    columns.stall |= kernel->stalls->leading != NULL;
    columns.launcher |= kernel->launched_by && !page->results->sample_count;
  }
  return columns;
}

static void print_qualifiers(FILE *out, const struct results *results,
                             const struct kernel_row *row) {
  const struct config *config = row->kernel->config;
  int devices = __builtin_popcountll(row->devices);
  if (row->configs > devices) {
    fprintf(out, ", %" PRId64 " shapes", howmany(row->configs, devices));
  } else if (row->kernel->function->config_count > 1 && config_blocks(config)) {
    fputs(", grid ", out);
    kernel_detail_shape(out, config->grid_x, config->grid_y, config->grid_z);
  }
  if (devices == 1 && results->devices.count > 1) fprintf(out, ", GPU %" PRId64, config->device);
}

static void print_row(FILE *out, const struct results *results, const struct kernel_row *row,
                      const struct columns *columns) {
  const struct kernel *kernel = row->kernel;
  markup_code(out, kernel->function->short_name, SHORT_NAME_BYTES, true);
  print_qualifiers(out, results, row);
  fprintf(out, " | %s |", figure_percent((double)row->total_ns / (double)results->kernel_ns).text);
  if (columns->limit) {
    if (kernel->verdict.budget || results->sample_count)
      kernel_detail_verdict(out, &kernel->verdict);
    else
      fputs("–", out);
    if (kernel->band_count > 1 && kernel->verdict.budget)
      fprintf(out, " (%zu speeds)", kernel->band_count);
    fputs(" |", out);
  }
  if (columns->serial)
    fprintf(out, " %s%s |",
            is_estimate(kernel) && isdigit(*figure_percent(kernel->serial_fraction).text) ? "≈"
                                                                                          : "",
            figure_percent(kernel->serial_fraction).text);
  if (columns->achieved) fprintf(out, " %s of", figure_percent(kernel->occupancy.achieved).text);
  if (columns->occupancy) fprintf(out, " %s |", figure_percent(kernel->occupancy.theoretical).text);
  if (columns->stall) {
    markup_text(out, kernel->stalls->leading ? kernel->stalls->leading->words : "–", REASON_BYTES);
    fputs(" |", out);
  }
  if (columns->launcher) {
    if (kernel->launched_by)
      markup_code(out, kernel->launched_by, REASON_BYTES, true);
    else
      fputs("–", out);
    fputs(" |", out);
  }
  fputc('\n', out);
}

static void print_key(FILE *out, const struct columns *columns) {
  fputs("\n- **Time** is the share of all kernel time. A dash means not measured.\n", out);
  if (columns->limit) {
    fputs("- **Limit** is what the kernel runs out of first, and only that is worth optimising.",
          out);
    for (enum budget budget = BUDGET_UNKNOWN + 1; budget < BUDGET_COUNT; budget++)
      if (columns->budgets[budget])
        fprintf(out, " *%s*: %s.", budget_terms[budget].name, budget_meanings[budget]);
    fputc('\n', out);
  }
  if (columns->serial)
    fprintf(out,
            "- **Serial** is the share of its time that is in effect spent on just one of the "
            "GPU's processors (SMs).%s\n",
            columns->estimates ? " ≈ marks an estimate from its grid." : "");
  if (columns->occupancy)
    fprintf(out,
            "- **Occupancy** is the share of an SM's places for warps (groups of threads) that it "
            "%s. It matters only under *latency*.\n",
            columns->achieved ? "fills, of the most that it could" : "could fill");
  if (columns->stall)
    fputs("- **Leading stall** is why its warps most often wait. At a peak, that costs little.\n",
          out);
}

static void print_detail(FILE *out, const struct results *results, const struct kernel_row *row,
                         size_t number) {
  const struct kernel *kernel = row->kernel;
  fprintf(out, "\n<details><summary>%zu. <code>", number);
  markup_html(out, kernel->function->short_name, SHORT_NAME_BYTES);
  fputs("</code>", out);
  print_qualifiers(out, results, row);
  fputs("</summary>\n\n", out);
  if (row->configs > 1)
    fprintf(out,
            "- All %" PRId64
            " configurations%s: %s launches, %s. What follows is for the one with most time.\n",
            row->configs, __builtin_popcountll(row->devices) > 1 ? " on all GPUs" : "",
            figure_count((double)row->launches).text, figure_time((double)row->total_ns).text);
  kernel_detail_print(out, kernel, results->sample_count > 0);
  fputs("\n</details>\n", out);
}

void kernel_table_print(FILE *out, const struct page *page) {
  const struct results *results = page->results;
  if (!page->row_count) return;
  struct columns columns = choose_columns(page);
  fprintf(out, "\n## Kernels\n\n| # | Kernel | Time |%s%s%s%s%s\n|--:|---|--:|%s%s%s%s%s\n",
          columns.limit ? " Limit |" : "", columns.serial ? " Serial |" : "",
          columns.occupancy ? " Occupancy |" : "", columns.stall ? " Leading stall |" : "",
          columns.launcher ? " Launched by |" : "", columns.limit ? "---|" : "",
          columns.serial ? "--:|" : "", columns.occupancy ? "--:|" : "",
          columns.stall ? "---|" : "", columns.launcher ? "---|" : "");
  struct kernel_row rest = {0};
  for (size_t i = 0; i < page->row_count; i++)
    if (i < page->shown) {
      fprintf(out, "| %zu | ", i + 1);
      print_row(out, results, &page->rows[i], &columns);
    } else {
      rest.total_ns += page->rows[i].total_ns, rest.configs += page->rows[i].configs;
    }
  if (rest.configs)
    fprintf(
        out, "| | %s more, all in the JSON | %s |%.*s\n", figure_count((double)rest.configs).text,
        figure_percent((double)rest.total_ns / (double)results->kernel_ns).text,
        2 * (columns.limit + columns.serial + columns.occupancy + columns.stall + columns.launcher),
        " | | | | |");
  print_key(out, &columns);
  chart_link(out, CHART_ROOFLINE, page);
  chart_link(out, CHART_STALLS, page);
  fputs("\n## Detail\n", out);
  for (size_t i = 0; i < page->shown; i++) print_detail(out, results, &page->rows[i], i + 1);
}
