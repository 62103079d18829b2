// Prints the tables of time by cause, NVTX range, rank and kind of copy. A section with nothing to
// list is left out.
#include "reports/markdown/time_tables.h"

#include "analyzer/model/format.h"
#include "reports/charts/chart.h"
#include "reports/labels.h"
#include "reports/markdown/escape.h"
#include "reports/markdown/families.h"
#include "reports/markdown/lines.h"
#include "reports/markdown/phase_tables.h"
#include "reports/markdown/table.h"

#include <inttypes.h>

enum { MAX_COPY_ROWS = 24, MAX_RANGE_ROWS = 12, MAX_RANK_ROWS = 16, RANGE_BYTES = 100 };

// The analysis intervals that the breakdown compares. Each has a column, and the first has a second
// column, for bars.
struct intervals {
  size_t count;
  enum interval_kind kinds[INTERVAL_COUNT];
};

static bool begin_breakdown(struct markdown_table *table, const struct results *results,
                            const struct intervals *intervals) {
  struct markdown_table_column columns[INTERVAL_COUNT + 2] = {{"", MARKDOWN_TABLE_LEFT}};
  size_t count = 1;
  for (size_t i = 0; i < intervals->count; i++) {
    enum interval_kind kind = intervals->kinds[i];
    const char *heading =
        kind == INTERVAL_PROCESS && results->range ? "Whole range" : interval_labels[kind].words;
    columns[count++] = (struct markdown_table_column){heading, MARKDOWN_TABLE_RIGHT};
    if (!i) columns[count++] = (struct markdown_table_column){"", MARKDOWN_TABLE_LEFT};
  }
  return markdown_table_begin(table, columns, count);
}

static void add_time(struct markdown_table *table, int64_t time_ns, double whole_ns,
                     bool with_bar) {
  double share = (double)time_ns / whole_ns;
  FILE *cell = markdown_table_cell(table, true);
  fputs(format_duration((double)time_ns).text, cell);
  if (share > 0) fprintf(cell, " (%s)", format_percent(share).text);
  if (with_bar) markdown_table_add(table, "%s", format_bar(share).text);
}

static void add_without_bar(struct markdown_table *table, size_t interval, const char *text) {
  markdown_table_add(table, "%s", text);
  if (!interval) markdown_table_cell(table, false);
}

static void add_serial_fractions(struct markdown_table *table, const struct interval *by_kind,
                                 const struct intervals *intervals) {
  for (size_t i = 0; i < intervals->count; i++)
    add_without_bar(table, i, format_percent(by_kind[intervals->kinds[i]].serial_fraction).text);
  markdown_table_end_row(table);
}

static void print_breakdown(FILE *out, const struct results *results) {
  const struct intervals intervals =
      results->plan.phase_count
          ? (struct intervals){3,
                               {results->plan.phase_count > 1 ? INTERVAL_PHASES : INTERVAL_STEADY,
                                INTERVAL_START_UP, INTERVAL_PROCESS}}
      : results->time.primary == INTERVAL_GPU
          ? (struct intervals){2, {INTERVAL_GPU, INTERVAL_PROCESS}}
          : (struct intervals){2, {INTERVAL_PROCESS, INTERVAL_GPU}};
  struct markdown_table table;
  if (!begin_breakdown(&table, results, &intervals)) return;
  for (const enum part *part = part_order; part < part_order + COUNT_OF(part_order); part++) {
    if (!results->time.job[INTERVAL_PROCESS].parts_ns[*part]) continue;
    markdown_table_add(&table, "%s", part_labels[*part].words);
    for (size_t i = 0; i < intervals.count; i++) {
      const struct interval *interval = &results->time.job[intervals.kinds[i]];
      // Shares are of the time without the collector's pauses, so those pauses have none.
      add_time(&table, interval->parts_ns[*part], *part == PART_COLLECTOR ? NAN : own_ns(interval),
               !i);
    }
    markdown_table_end_row(&table);
  }
  markdown_table_add(&table, "**All idle time**");
  for (size_t i = 0; i < intervals.count; i++) {
    const struct interval *interval = &results->time.job[intervals.kinds[i]];
    add_time(&table, idle_ns(interval->parts_ns), own_ns(interval), !i);
  }
  markdown_table_end_row(&table);
  markdown_table_add(&table, "**Serial fraction**");
  add_serial_fractions(&table, results->time.job, &intervals);
  markdown_table_add(&table, "**Amdahl's limit**");
  for (size_t i = 0; i < intervals.count; i++) {
    double limit = results->time.job[intervals.kinds[i]].amdahl_limit;
    add_without_bar(&table, i,
                    limit >= LARGEST_SHOWN_LIMIT ? "hardly any" : format_factor(limit).text);
  }
  markdown_table_end_row(&table);
  for (size_t i = 0;
       results->catalog.gpus.count > 1 && i < MIN(results->catalog.gpus.count, MAX_RANK_ROWS);
       i++) {
    markdown_table_add(&table, "Serial fraction of GPU %zu", i);
    add_serial_fractions(&table, results->time.devices[i], &intervals);
  }
  fputs("\n## Where the time went\n\n", out);
  markdown_table_print(&table, out);
  fprintf(out,
          "\nThe serial fraction is the share of time in which no kernel computes%s, and Amdahl's "
          "limit is the most that faster kernels can give.",
          results->catalog.gpus.count > 1 ? " on any GPU" : "");
  if (results->kernels.traced_underfilled_ns)
    fprintf(out, " Of all the computing, %s is in underfilled kernels.",
            format_duration((double)results->kernels.traced_underfilled_ns).text);
  fputc('\n', out);
}

static void print_rest(FILE *out, size_t count, size_t shown, const char *things) {
  if (count > shown)
    fprintf(out, "\n%s more %s are in the JSON.\n", format_count((double)(count - shown)).text,
            things);
}

static void print_ranges(FILE *out, const struct results *results) {
  if (!results->ranges.count) return;
  static const struct markdown_table_column columns[] = {
      {"Range", MARKDOWN_TABLE_LEFT},
      {"Count", MARKDOWN_TABLE_RIGHT},
      {"Open on the host", MARKDOWN_TABLE_RIGHT},
      {"GPU idle meanwhile", MARKDOWN_TABLE_RIGHT},
      {"Launches", MARKDOWN_TABLE_RIGHT},
      {"Their kernels", MARKDOWN_TABLE_RIGHT},
      {"Their copies", MARKDOWN_TABLE_RIGHT},
  };
  struct markdown_table table;
  if (!markdown_table_begin(&table, columns, COUNT_OF(columns))) return;
  size_t shown = 0;
  for (size_t i = 0; i < results->ranges.count && shown < MAX_RANGE_ROWS; i++) {
    const struct range_total *range = &results->ranges.items[i];
    // PyTorch nests several ranges around one operator. They have the same totals and so are
    // neighbours in this list, and only the first gets a row.
    if (i && range->launches && range->launches == range[-1].launches &&
        range->kernel_ns == range[-1].kernel_ns && range->count == range[-1].count)
      continue;
    shown++;
    markdown_escape_code(markdown_table_cell(&table, true), range->name, RANGE_BYTES, true);
    markdown_table_add(&table, "%s", format_count((double)range->count).text);
    markdown_table_add(&table, "%s", format_duration(range->open_ns).text);
    markdown_table_add(&table, "%s", format_duration(range->idle_ns).text);
    markdown_table_add(&table, "%s", format_count((double)range->launches).text);
    markdown_table_add(&table, "%s", format_duration(range->kernel_ns).text);
    markdown_table_add(&table, "%s", format_duration(range->copy_ns).text);
    markdown_table_end_row(&table);
  }
  fputs("\n### By range\n\n", out);
  markdown_table_print(&table, out);
  print_rest(out, results->ranges.count, shown, "ranges");
}

static void print_ranks(FILE *out, const struct results *results) {
  const struct balance *balance = &results->balance;
  if (!balance->ranks.count) return;
  static const struct markdown_table_column columns[] = {
      {"Rank", MARKDOWN_TABLE_LEFT},
      {"Computing", MARKDOWN_TABLE_RIGHT},
      {"Communicating", MARKDOWN_TABLE_RIGHT},
  };
  struct markdown_table table;
  if (!markdown_table_begin(&table, columns, COUNT_OF(columns))) return;
  size_t shown = 0;
  for (const struct rank *rank = balance->ranks.items;
       rank < balance->ranks.items + balance->ranks.count; rank++) {
    if (shown >= MAX_RANK_ROWS && rank != balance->straggler) continue;
    shown++;
    FILE *name = markdown_table_cell(&table, true);
    if (rank->number != UNKNOWN) fprintf(name, "Rank %" PRId64 ", ", rank->number);
    fprintf(name, "GPU %" PRId64, rank->device);
    if (rank->pid != UNKNOWN) fprintf(name, ", process %" PRId64, rank->pid);
    if (rank == balance->straggler) fputs(" (**the straggler**)", name);
    markdown_table_add(&table, "%s", format_duration(rank->compute_ns).text);
    markdown_table_add(&table, "%s", format_duration(rank->communication_ns).text);
    markdown_table_end_row(&table);
  }
  fputs("\n### By rank\n\n", out);
  markdown_table_print(&table, out);
  fprintf(out, "\nThe busiest rank computes for %s longer than the mean.\n",
          format_percent(balance->imbalance).text);
  print_rest(out, balance->ranks.count, shown, "ranks");
}

static void print_copies(FILE *out, const struct results *results) {
  if (!results->copies.count) return;
  static const struct markdown_table_column columns[] = {
      {"Direction", MARKDOWN_TABLE_LEFT}, {"Memory", MARKDOWN_TABLE_LEFT},
      {"Count", MARKDOWN_TABLE_RIGHT},    {"Bytes", MARKDOWN_TABLE_RIGHT},
      {"Time", MARKDOWN_TABLE_RIGHT},     {"Rate", MARKDOWN_TABLE_RIGHT},
  };
  struct markdown_table table;
  if (!markdown_table_begin(&table, columns, COUNT_OF(columns))) return;
  for (size_t i = 0; i < MIN(results->copies.count, MAX_COPY_ROWS); i++) {
    const struct copy_total *copy = &results->copies.items[i];
    const char *memory =
        memory_names[copy->direction == COPY_TO_DEVICE ? copy->from_memory : copy->to_memory];
    FILE *direction = markdown_table_cell(&table, true);
    fputs(direction_labels[copy->direction].words, direction);
    if (results->catalog.gpus.count > 1) fprintf(direction, ", GPU %" PRId64, copy->device);
    markdown_table_add(&table, "%s", memory ?: FORMAT_UNKNOWN);
    markdown_table_add(&table, "%s", format_count((double)copy->count).text);
    markdown_table_add(&table, "%s", format_bytes(copy->bytes).text);
    markdown_table_add(&table, "%s", format_duration((double)copy->total_ns).text);
    markdown_table_add(&table, "%s%s", format_bytes(copy->gb_per_s * 1e9).text,
                       isfinite(copy->gb_per_s) ? "/s" : "");
    markdown_table_end_row(&table);
  }
  fputs("\n### Copies\n\n", out);
  markdown_table_print(&table, out);
  print_rest(out, results->copies.count, MAX_COPY_ROWS, "kinds of copy");
}

void time_tables_print(FILE *out, const struct page *page) {
  const struct results *results = page->results;
  if (results->time.job[INTERVAL_GPU].span_ns) print_breakdown(out, results);
  chart_link(out, CHART_TIMELINE, page);
  lines_print_table(out, results);
  families_print_table(out, results);
  phase_tables_print(out, results);
  print_ranges(out, results);
  print_ranks(out, results);
  print_copies(out, results);
}
