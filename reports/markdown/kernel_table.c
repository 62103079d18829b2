// Prints the table of kernels, its key, and a collapsed section of detail for each row. A column
// that was measured for none of the kernels is left out, and so is its line of the key.
#include "reports/markdown/kernel_table.h"

#include "analyzer/model/format.h"
#include "reports/charts/chart.h"
#include "reports/labels.h"
#include "reports/markdown/escape.h"
#include "reports/markdown/kernel_detail.h"
#include "reports/markdown/lines.h"
#include "reports/markdown/table.h"

#include <ctype.h>
#include <inttypes.h>

enum { NUMBER, NAME, TIME, LIMIT, SERIAL, OCCUPANCY, STALL, LAUNCHED_BY, COLUMN_COUNT };

static const struct markdown_table_column columns[COLUMN_COUNT] = {
    [NUMBER] = {"#", MARKDOWN_TABLE_RIGHT},
    [NAME] = {"Kernel", MARKDOWN_TABLE_LEFT},
    [TIME] = {"Time", MARKDOWN_TABLE_RIGHT},
    [LIMIT] = {"Limit", MARKDOWN_TABLE_LEFT | MARKDOWN_TABLE_OPTIONAL},
    [SERIAL] = {"Serial", MARKDOWN_TABLE_RIGHT | MARKDOWN_TABLE_OPTIONAL},
    [OCCUPANCY] = {"Occupancy", MARKDOWN_TABLE_RIGHT | MARKDOWN_TABLE_OPTIONAL},
    [STALL] = {"Leading stall", MARKDOWN_TABLE_LEFT | MARKDOWN_TABLE_OPTIONAL},
    [LAUNCHED_BY] = {"Launched by", MARKDOWN_TABLE_LEFT | MARKDOWN_TABLE_OPTIONAL},
};

// What occurs in any of the shown rows. The key explains only that.
struct contents {
  bool estimates, modelled, achieved_occupancy, lines, budgets[BUDGET_COUNT];
};

// Without a measurement of active SMs, the serial fraction is estimated from the grid.
static bool is_estimate(const struct kernel *kernel) {
  return isnan(kernel->sm_active) && !isnan(kernel->serial_fraction);
}

static struct contents find_contents(const struct page *page) {
  struct contents contents = {};
  for (const struct kernel_group *row = page->rows; row < page->rows + page->shown; row++) {
    const struct kernel *kernel = row->heaviest;
    contents.budgets[kernel->verdict.budget] = true;
    contents.lines |= main_use(&page->results->sites, kernel->config_id) != nullptr;
    contents.modelled |= kernel->verdict.basis == BASIS_MODELLED;
    contents.estimates |= is_estimate(kernel);
    contents.achieved_occupancy |= !isnan(kernel->occupancy.achieved);
  }
  return contents;
}

// Prints what tells this row from other rows of the same function.
static void print_qualifiers(FILE *out, const struct results *results,
                             const struct kernel_group *row, bool with_grid) {
  const struct config *config = row->heaviest->config;
  int devices = __builtin_popcountll(row->devices);
  if (row->configs > devices) {
    fprintf(out, ", %" PRId64 " shapes", howmany(row->configs, devices));
  } else if (with_grid && row->heaviest->function->config_count > 1 && config_blocks(config)) {
    fputs(", grid ", out);
    kernel_detail_dimensions(out, config->grid_x, config->grid_y, config->grid_z);
  }
  if (devices == 1 && results->catalog.gpus.count > 1)
    fprintf(out, ", GPU %" PRId64, config->device);
}

// A row of many shapes may hold several budgets, and shows the one with most time.
static void add_limit(struct markdown_table *table, const struct kernel_group *row,
                      bool has_counters) {
  const struct kernel *kernel = row->heaviest;
  double share = (double)row->budget_share_ns[kernel->verdict.budget] / (double)row->share_ns;
  bool known = kernel->verdict.budget != BUDGET_UNKNOWN;
  FILE *cell = markdown_table_cell(table, known);
  if (known || has_counters)
    kernel_detail_verdict(cell, &kernel->verdict);
  else
    fputs(FORMAT_UNKNOWN, cell);
  if (is_wasteful(&kernel->access))
    fprintf(cell, ", **%s**", waste_labels[kernel->access.waste].words);
  if (known && share < 0.9)
    fprintf(cell, " (for %s of it)", format_percent(share).text);
  else if (known && kernel->cluster_count > 1)
    fprintf(cell, " (%zu speeds)", kernel->cluster_count);
}

static void add_serial_fraction(struct markdown_table *table, const struct kernel *kernel) {
  struct formatted percent = format_percent(kernel->serial_fraction);
  // A bound such as "<0.1%" needs no second sign that it is approximate.
  fprintf(markdown_table_cell(table, !isnan(kernel->serial_fraction)), "%s%s",
          is_estimate(kernel) && isdigit((unsigned char)*percent.text) ? "≈" : "", percent.text);
}

static void add_occupancy(struct markdown_table *table, const struct occupancy *occupancy,
                          bool with_achieved) {
  FILE *cell =
      markdown_table_cell(table, !isnan(occupancy->theoretical) || !isnan(occupancy->achieved));
  if (with_achieved) fprintf(cell, "%s of ", format_percent(occupancy->achieved).text);
  fputs(format_percent(occupancy->theoretical).text, cell);
}

static void add_row(struct markdown_table *table, const struct page *page, size_t index,
                    const struct contents *contents) {
  const struct results *results = page->results;
  const struct kernel_group *row = &page->rows[index];
  const struct kernel *kernel = row->heaviest;
  const struct stall_share *stall = kernel->stalls->leading;
  bool has_counters = results->sampling.sample_count;
  markdown_table_add(table, "%zu", index + 1);
  FILE *cell = markdown_table_cell(table, true);
  bool has_operator = lines_print_kernel_cell(cell, results, kernel);
  if (!has_operator)
    markdown_escape_code(cell, kernel->function->short_name, SHORT_NAME_BYTES, true);
  print_qualifiers(cell, results, row, !has_operator);
  markdown_table_add(table, "%s",
                     format_percent((double)row->share_ns / (double)results->totals.share_ns).text);
  add_limit(table, row, has_counters);
  add_serial_fraction(table, kernel);
  add_occupancy(table, &kernel->occupancy, contents->achieved_occupancy);
  markdown_escape_text(markdown_table_cell(table, stall), stall ? stall->words : FORMAT_UNKNOWN,
                       REASON_BYTES);
  // With counters the table is wide enough already, and only the detail names the launching range.
  cell = markdown_table_cell(table, kernel->stats->launched_by && !has_counters && !has_operator);
  if (kernel->stats->launched_by)
    markdown_escape_code(cell, kernel->stats->launched_by, REASON_BYTES, true);
  else
    fputs(FORMAT_UNKNOWN, cell);
  markdown_table_end_row(table);
}

// One last row sums up the rows that are not shown.
static void add_remainder(struct markdown_table *table, const struct page *page) {
  int64_t total_ns = 0, configs = 0;
  for (size_t i = page->shown; i < page->row_count; i++) {
    total_ns += page->rows[i].share_ns;
    configs += page->rows[i].configs;
  }
  if (!configs) return;
  markdown_table_cell(table, false);
  markdown_table_add(table, "%s more, all in the JSON", format_count((double)configs).text);
  markdown_table_add(
      table, "%s", format_percent((double)total_ns / (double)page->results->totals.share_ns).text);
  markdown_table_end_row(table);
}

static void print_key(FILE *out, const struct markdown_table *table,
                      const struct contents *contents, bool has_phases) {
  fprintf(out, "\n- **Time** is the share of all kernel time%s. A dash means not measured.\n",
          has_phases ? " in the steps" : "");
  if (contents->lines)
    fputs("- **Kernel** gives the line and the operator that launch most of it. Its detail has its "
          "name, and any other lines.\n",
          out);
  if (markdown_table_shows(table, LIMIT)) {
    fputs("- **Limit** is what the kernel runs out of first, and only that is worth optimising.",
          out);
    for (enum budget budget = BUDGET_UNKNOWN + 1; budget < BUDGET_COUNT; budget++)
      if (contents->budgets[budget])
        fprintf(out, " *%s*: %s.", budget_labels[budget].name, budget_meanings[budget]);
    if (contents->modelled)
      fputs(" *modelled*: the work is taken from the operator's shapes, not from counters.", out);
    fputc('\n', out);
  }
  if (markdown_table_shows(table, SERIAL))
    fprintf(out,
            "- **Serial** is the share of its time that is in effect spent on just one of the "
            "GPU's processors (SMs).%s\n",
            contents->estimates ? " ≈ marks an estimate from its grid." : "");
  if (markdown_table_shows(table, OCCUPANCY))
    fprintf(out,
            "- **Occupancy** is the share of an SM's places for warps (groups of threads) that it "
            "%s. It matters only under *latency*.\n",
            contents->achieved_occupancy ? "fills, of the most that it could" : "could fill");
  if (markdown_table_shows(table, STALL))
    fputs("- **Leading stall** is why its warps most often wait. At a peak, that costs little.\n",
          out);
}

static void print_detail(FILE *out, const struct results *results, const struct kernel_group *row,
                         size_t number) {
  const struct kernel *kernel = row->heaviest;
  fprintf(out, "\n<details><summary>%zu. <code>", number);
  markdown_escape_html(out, kernel->function->short_name, SHORT_NAME_BYTES);
  fputs("</code>", out);
  print_qualifiers(out, results, row, true);
  fputs("</summary>\n\n", out);
  if (row->configs > 1)
    fprintf(out,
            "- All %" PRId64
            " configurations%s: %s launches, %s. What follows is for the one with most time.\n",
            row->configs, __builtin_popcountll(row->devices) > 1 ? " on all GPUs" : "",
            format_count((double)row->whole_run.launches).text,
            format_duration((double)row->whole_run.total_ns).text);
  lines_print_kernel_detail(out, results, kernel);
  kernel_detail_print(out, kernel, results->sampling.sample_count > 0);
  fputs("\n</details>\n", out);
}

static void print_apart(FILE *out, const struct page *page) {
  static const struct markdown_table_column apart_columns[] = {{"Kernel", MARKDOWN_TABLE_LEFT},
                                                               {"Launches", MARKDOWN_TABLE_RIGHT},
                                                               {"Time", MARKDOWN_TABLE_RIGHT}};
  enum { MAX_APART_ROWS = 5 };
  const struct kernel_group *rows = page->rows + page->row_count;
  struct markdown_table table;
  if (!page->apart_count || !markdown_table_begin(&table, apart_columns, COUNT_OF(apart_columns)))
    return;
  double total_ns = 0;
  for (size_t i = 0; i < page->apart_count; i++) {
    total_ns += (double)rows[i].whole_run.total_ns;
    if (i >= MAX_APART_ROWS) continue;
    markdown_escape_code(markdown_table_cell(&table, true), rows[i].heaviest->function->short_name,
                         SHORT_NAME_BYTES, true);
    markdown_table_add(&table, "%s", format_count((double)rows[i].whole_run.launches).text);
    markdown_table_add(&table, "%s", format_duration((double)rows[i].whole_run.total_ns).text);
    markdown_table_end_row(&table);
  }
  fprintf(out,
          "\n<details><summary>Kernels outside the steps, as in start-up and autotuning: %s in %s "
          "function%s</summary>\n\n",
          format_duration(total_ns).text, format_count((double)page->apart_count).text,
          page->apart_count == 1 ? "" : "s");
  markdown_table_print(&table, out);
  fputs("\n</details>\n", out);
}

void kernel_table_print(FILE *out, const struct page *page) {
  const struct results *results = page->results;
  if (!page->row_count) {
    print_apart(out, page);
    return;
  }
  const struct contents contents = find_contents(page);
  struct markdown_table table;
  if (!markdown_table_begin(&table, columns, COUNT_OF(columns))) return;
  for (size_t i = 0; i < page->shown; i++) add_row(&table, page, i, &contents);
  add_remainder(&table, page);
  fputs("\n## Kernels\n\n", out);
  markdown_table_print(&table, out);
  print_key(out, &table, &contents, results->plan.phase_count);
  print_apart(out, page);
  chart_link(out, CHART_ROOFLINE, page);
  chart_link(out, CHART_STALLS, page);
  fputs("\n## Detail\n", out);
  for (size_t i = 0; i < page->shown; i++) print_detail(out, results, &page->rows[i], i + 1);
}
