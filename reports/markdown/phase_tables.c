// A table with nothing to list is left out.
#include "reports/markdown/phase_tables.h"

#include "analyzer/model/format.h"
#include "reports/labels.h"
#include "reports/markdown/escape.h"
#include "reports/markdown/lines.h"
#include "reports/markdown/table.h"
#include "reports/page.h"

#include <inttypes.h>

// Gaps are listed down to this share of the primary interval.
#define NOTABLE_GAPS 0.02
enum { MAX_GAP_ROWS = 5 };

static void add_findings(struct markdown_table *table, const struct results *results,
                         size_t place) {
  char numbers[4 * SHOWN_FINDINGS] = "";
  for (size_t i = 0, length = 0;
       results->plan.phase_count > 1 && i < MIN(results->findings.count, SHOWN_FINDINGS); i++)
    if (results->findings.items[i].phases >> place & 1)
      length += (size_t)snprintf(numbers + length, sizeof numbers - length, "%s%zu",
                                 length ? ", " : "", i + 1);
  fputs(numbers, markdown_table_cell(table, *numbers));
}

static void print_phases(FILE *out, const struct results *results) {
  static const struct markdown_table_column columns[] = {
      {"Phase", MARKDOWN_TABLE_LEFT},
      {"Time", MARKDOWN_TABLE_RIGHT},
      {"Steps", MARKDOWN_TABLE_RIGHT},
      {"Warm-up steps", MARKDOWN_TABLE_RIGHT | MARKDOWN_TABLE_OPTIONAL},
      {"Mean step", MARKDOWN_TABLE_RIGHT},
      {"Median", MARKDOWN_TABLE_RIGHT},
      {"95th percentile", MARKDOWN_TABLE_RIGHT},
      {"Serial fraction", MARKDOWN_TABLE_RIGHT},
      {"Helped by findings", MARKDOWN_TABLE_LEFT | MARKDOWN_TABLE_OPTIONAL},
  };
  static const enum interval_kind others[] = {INTERVAL_START_UP, INTERVAL_ONE_OFF, INTERVAL_END};
  struct markdown_table table;
  if (!results->plan.phase_count || !markdown_table_begin(&table, columns, COUNT_OF(columns)))
    return;
  for (size_t place = 0; place < results->plan.phase_count; place++) {
    const struct planned_phase *phase = &results->plan.phases[place];
    const struct phase_time *time = &results->time.phases[place];
    markdown_escape_code(markdown_table_cell(&table, true), phase->name, LABEL_BYTES, true);
    markdown_table_add(&table, "%s", format_duration(own_ns(&time->job)).text);
    markdown_table_add(&table, "%s", format_count((double)phase->steps).text);
    fputs(format_count((double)phase->warm_up_steps).text,
          markdown_table_cell(&table, phase->warm_up_steps));
    markdown_table_add(&table, "%s",
                       format_duration(own_ns(&time->job) / (double)phase->steps).text);
    markdown_table_add(&table, "%s", format_duration(time->median_step_ns).text);
    markdown_table_add(&table, "%s", format_duration(time->p95_step_ns).text);
    markdown_table_add(&table, "%s", format_percent(time->job.serial_fraction).text);
    add_findings(&table, results, place);
    markdown_table_end_row(&table);
  }
  for (size_t i = 0; i < COUNT_OF(others); i++) {
    const struct interval *interval = &results->time.job[others[i]];
    if (!(own_ns(interval) > 0)) continue;
    markdown_table_add(&table, "%s", interval_labels[others[i]].words);
    markdown_table_add(&table, "%s", format_duration(own_ns(interval)).text);
    markdown_table_end_row(&table);
  }
  fputs("\n### Phases\n\n", out);
  markdown_table_print(&table, out);
}

static void print_gaps(FILE *out, const struct results *results) {
  static const struct markdown_table_column columns[] = {
      {"The gaps end at", MARKDOWN_TABLE_LEFT},
      {"Cause", MARKDOWN_TABLE_LEFT},
      {"The host is at", MARKDOWN_TABLE_LEFT | MARKDOWN_TABLE_OPTIONAL},
      {"Gaps", MARKDOWN_TABLE_RIGHT},
      {"Mean gap", MARKDOWN_TABLE_RIGHT},
      {"Idle time", MARKDOWN_TABLE_RIGHT},
  };
  const struct gap_total *gaps = results->time.gaps.items;
  double whole_ns = own_ns(primary_interval(results));
  size_t count = 0;
  while (count < MIN(results->time.gaps.count, MAX_GAP_ROWS) &&
         (double)gaps[count].idle_ns >= NOTABLE_GAPS * whole_ns)
    count++;
  struct markdown_table table;
  if (!count || !markdown_table_begin(&table, columns, COUNT_OF(columns))) return;
  for (const struct gap_total *gap = gaps; gap < gaps + count; gap++) {
    FILE *cell = markdown_table_cell(&table, true);
    if (gap->function)
      markdown_escape_code(cell, gap->function->short_name, SHORT_NAME_BYTES, true);
    else
      fputs(labels_gap_end(gap), cell);
    if (gap->function && gap->functions > 1)
      fprintf(cell, " and %" PRId64 " more for %s", gap->functions - 1, gap->function->task);
    markdown_table_add(&table, "%s", part_labels[gap->cause].words);
    cell = markdown_table_cell(&table, gap->line);
    if (gap->line) lines_print_line(cell, results->tables, gap->line, true);
    markdown_table_add(&table, "%s", format_count((double)gap->count).text);
    markdown_table_add(&table, "%s",
                       format_duration((double)gap->idle_ns / (double)gap->count).text);
    markdown_table_add(&table, "%s (%s)", format_duration((double)gap->idle_ns).text,
                       format_percent((double)gap->idle_ns / whole_ns).text);
    markdown_table_end_row(&table);
  }
  fputs("\n### Where the GPU waits\n\n", out);
  markdown_table_print(&table, out);
}

void phase_tables_print(FILE *out, const struct results *results) {
  print_phases(out, results);
  print_gaps(out, results);
}
