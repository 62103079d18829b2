// The table leaves out a column in which it has nothing.
#include "reports/markdown/lines.h"

#include "analyzer/model/format.h"
#include "reports/labels.h"
#include "reports/markdown/escape.h"
#include "reports/markdown/table.h"
#include "reports/site_text.h"

enum { MAX_LINE_ROWS = 10, LINE_BYTES = 160 };
// Lines are listed down to this share of the primary interval.
#define NOTABLE_LINE 0.01

static void print_frame(FILE *out, const struct tables *tables, const struct frame *frame,
                        bool in_table) {
  markdown_escape_code(out, site_text_frame(tables, frame, false).text, LINE_BYTES, in_table);
}

void lines_print_line(FILE *out, const struct tables *tables, const struct host_line *line,
                      bool in_table) {
  print_frame(out, tables, line->frame, in_table);
  if (line->own && line->own != line->frame)
    fputs(" from ", out), print_frame(out, tables, line->own, in_table);
}

void lines_print_finding(FILE *out, const struct tables *tables, const struct finding *finding) {
  for (size_t i = 0; i < MAX_FINDING_LINES && finding->lines[i]; i++) {
    fputs(i ? "; then " : finding->kernel ? " It is launched at " : " Look at ", out);
    lines_print_line(out, tables, finding->lines[i], false);
  }
  if (*finding->lines) fputc('.', out);
}

static void print_operator(FILE *out, const struct operator_use *use, bool in_table) {
  markdown_escape_code(out, site_text_operator(use).text, LINE_BYTES, in_table);
  if (use->backward) fputs(" (backward)", out);
}

bool lines_print_kernel_cell(FILE *cell, const struct results *results,
                             const struct kernel *kernel) {
  const struct operator_use *use = main_use(&results->sites, kernel->config_id);
  if (use && use->line) {
    markdown_escape_code(cell, site_text_frame(results->tables, use->line->frame, true).text,
                         LINE_BYTES, true);
    fputc(' ', cell);
  }
  if (use && use->name) print_operator(cell, use, true);
  return use && use->name;
}

static void print_work(FILE *out, const struct operator_model *model) {
  if (isnan(model->bytes)) return;
  fputs(". A call needs ", out);
  if (model->multiplies && !isnan(model->flops))
    fprintf(out, "%s and ", format_flops(model->flops).text);
  fputs(format_bytes(model->bytes).text, out);
  if (!isnan(model->moved_bytes))
    fprintf(out, ", and moves %s", format_bytes(model->moved_bytes).text);
  if (!isnan(model->share_of_roof))
    fprintf(out, "; it is at %s of the %s roof", format_percent(model->share_of_roof).text,
            is_under_dram_roof(model) ? "DRAM" : precision_labels[model->pipe].words);
}

static void print_use(FILE *out, const struct results *results, const struct operator_use *use) {
  if (use->line) lines_print_line(out, results->tables, use->line, false);
  if (use->backward) fputs(use->line ? ", in the backward pass" : "The backward pass", out);
  if (!use->name) return;
  if (use->line || use->backward) fputs(": ", out);
  markdown_escape_code(out, use->name, LINE_BYTES, false);
  if (!use->inputs) return;
  fputs(" of ", out), markdown_escape_code(out, use->inputs, 2 * (size_t)LINE_BYTES, false);
  if (use->inferred_launches) fputs(" (inferred)", out);
  print_work(out, model_of_use(&results->operators, &results->sites, use));
}

void lines_print_kernel_detail(FILE *out, const struct results *results,
                               const struct kernel *kernel) {
  if (!main_use(&results->sites, kernel->config_id)) return;
  const struct kernel_uses *uses = &results->sites.uses_of_config[kernel->config_id];
  fputs(uses->count > 1 ? "- Launched at, by share of its time:\n" : "- Launched at ", out);
  for (size_t i = 0; i < MIN(uses->count, LISTED_USES); i++) {
    if (uses->count > 1) fprintf(out, "  - %s ", format_percent(uses->top[i].share).text);
    print_use(out, results, uses->top[i].use);
    fputc('\n', out);
  }
  if (uses->count > LISTED_USES) fprintf(out, "  - and %zu more\n", uses->count - LISTED_USES);
}

static void add_share(struct markdown_table *table, int64_t time_ns, double whole_ns) {
  FILE *cell = markdown_table_cell(table, (double)time_ns >= NOTABLE_LINE / 10 * whole_ns);
  if (time_ns) fputs(format_percent((double)time_ns / whole_ns).text, cell);
}

// Lists the lines with most time, and that of the best next step: a sync's own line takes little.
static size_t choose_rows(const struct results *results, double whole_ns,
                          const struct host_line *rows[MAX_LINE_ROWS + 1]) {
  const struct site_list *sites = &results->sites;
  const struct host_line *advised =
      results->findings.count ? *results->findings.items->lines : nullptr;
  size_t count = 0;
  for (; count < MIN(sites->lines.count, MAX_LINE_ROWS) &&
         (double)site_time_ns(&sites->lines.items[count]->costs) > NOTABLE_LINE * whole_ns;
       count++)
    if ((rows[count] = sites->lines.items[count]) == advised) advised = nullptr;
  if (advised) rows[count++] = advised;
  return count;
}

void lines_print_table(FILE *out, const struct results *results) {
  enum { OPTIONAL_RIGHT = MARKDOWN_TABLE_RIGHT | MARKDOWN_TABLE_OPTIONAL };
  static const struct markdown_table_column columns[] = {
      {"Line", MARKDOWN_TABLE_LEFT},
      {"Kernels", MARKDOWN_TABLE_RIGHT},
      {"Of that, backward", OPTIONAL_RIGHT},
      {"Copies", OPTIONAL_RIGHT},
      {"GPU idle", MARKDOWN_TABLE_RIGHT},
      {"Syncs", OPTIONAL_RIGHT},
      {"Main operator", MARKDOWN_TABLE_LEFT | MARKDOWN_TABLE_OPTIONAL}};
  const struct site_list *sites = &results->sites;
  double whole_ns = own_ns(primary_interval(results)),
         gpus_ns = whole_ns * (double)results->catalog.gpus.count;
  const struct host_line *rows[MAX_LINE_ROWS + 1];
  size_t count = choose_rows(results, whole_ns, rows);
  struct markdown_table table;
  if (!count || !markdown_table_begin(&table, columns, COUNT_OF(columns))) return;
  for (size_t i = 0; i < count; i++) {
    const struct host_line *line = rows[i];
    const struct site_costs *costs = &line->costs;
    lines_print_line(markdown_table_cell(&table, true), results->tables, line, true);
    add_share(&table, costs->kernel_ns, gpus_ns);
    add_share(&table, costs->backward_ns, gpus_ns);
    add_share(&table, costs->copy_ns, gpus_ns);
    add_share(&table, idle_ns(costs->idle_ns), whole_ns);
    fputs(costs->syncs ? format_count((double)costs->syncs).text : "",
          markdown_table_cell(&table, costs->syncs));
    FILE *cell = markdown_table_cell(&table, line->main_operator);
    if (line->main_operator) print_operator(cell, line->main_operator, true);
    markdown_table_end_row(&table);
  }
  fputs("\n### By line\n\n", out);
  markdown_table_print(&table, out);
  fprintf(out, "\nShares are of the %s. Idle time is put down to where the host was meanwhile.",
          results->plan.phase_count ? "steps' time"
          : results->range          ? "range"
                                    : "GPU's work, from its first operation to its last");
  if (sites->lines.count > count)
    fprintf(out, " All %s lines are in the JSON.", format_count((double)sites->lines.count).text);
  fputc('\n', out);
}
