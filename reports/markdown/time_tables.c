// A table that would be empty is left out.
#include "reports/markdown/time_tables.h"

#include "reports/charts/charts.h"
#include "reports/labels.h"
#include "reports/markdown/escape.h"

#include <inttypes.h>

enum { MAX_COPY_ROWS = 24, MAX_RANGE_ROWS = 12, MAX_RANK_ROWS = 16, RANGE_BYTES = 100 };

struct columns {
  size_t count;
  enum window_kind kinds[WINDOW_COUNT];
};

static void print_part(FILE *out, const struct window *window, enum part part, bool with_bar) {
  double share = part == PART_COLLECTOR ? NAN : (double)window->parts_ns[part] / own_ns(window);
  fprintf(out, " %s", figure_time((double)window->parts_ns[part]).text);
  if (share > 0) fprintf(out, " (%s)", figure_percent(share).text);
  fprintf(out, with_bar ? " | %s |" : " |", figure_bar(share).text);
}

static void print_fractions(FILE *out, const struct window *windows,
                            const struct columns *columns) {
  for (size_t i = 0; i < columns->count; i++)
    fprintf(out, " %s |%s", figure_percent(windows[columns->kinds[i]].serial_fraction).text,
            i ? "" : " |");
  fputc('\n', out);
}

static void print_breakdown(FILE *out, const struct results *results) {
  const struct columns columns =
      results->steady.steps ? (struct columns){3, {WINDOW_STEADY, WINDOW_START_UP, WINDOW_PROCESS}}
                            : (struct columns){2, {WINDOW_PROCESS, WINDOW_GPU}};
  fputs("\n## Where the time went\n\n| |", out);
  for (size_t i = 0; i < columns.count; i++)
    fprintf(out, " %s |%s",
            columns.kinds[i] == WINDOW_PROCESS && results->range
                ? "Whole range"
                : window_terms[columns.kinds[i]].words,
            i ? "" : " |");
  fprintf(out, "\n|---|--:|---|--:|%s\n", results->steady.steps ? "--:|" : "");
  for (const enum part *part = part_order; part < part_order + COUNT_OF(part_order); part++) {
    if (!results->job[WINDOW_PROCESS].parts_ns[*part]) continue;
    fprintf(out, "| %s |", part_terms[*part].words);
    for (size_t i = 0; i < columns.count; i++)
      print_part(out, &results->job[columns.kinds[i]], *part, !i);
    fputc('\n', out);
  }
  fputs("| **Serial fraction** |", out);
  print_fractions(out, results->job, &columns);
  fputs("| **Amdahl's limit** |", out);
  for (size_t i = 0; i < columns.count; i++)
    fprintf(out, " %s |%s", figure_factor(results->job[columns.kinds[i]].amdahl_limit).text,
            i ? "" : " |");
  fputc('\n', out);
  for (size_t i = 0; results->devices.count > 1 && i < MIN(results->devices.count, MAX_RANK_ROWS);
       i++) {
    fprintf(out, "| Serial fraction of GPU %zu |", i);
    print_fractions(out, results->devices.items[i].windows, &columns);
  }
  fprintf(out,
          "\nThe serial fraction is the share of time in which no kernel computes%s, and Amdahl's "
          "limit is the most that faster kernels can give.",
          results->devices.count > 1 ? " on any GPU" : "");
  if (results->traced_underfilled_ns)
    fprintf(out, " Of all the computing, %s is in underfilled kernels.",
            figure_time((double)results->traced_underfilled_ns).text);
  fputc('\n', out);
}

static void print_rest(FILE *out, size_t count, size_t shown, const char *things) {
  if (count > shown)
    fprintf(out, "\n%s more %s are in the JSON.\n", figure_count((double)(count - shown)).text,
            things);
}

static void print_ranges(FILE *out, const struct results *results) {
  if (!results->ranges.count) return;
  fputs("\n### By range\n\n| Range | Count | Open on the host | GPU idle meanwhile | Launches | "
        "Their kernels | Their copies |\n"
        "|---|--:|--:|--:|--:|--:|--:|\n",
        out);
  size_t shown = 0;
  for (size_t i = 0; i < results->ranges.count && shown < MAX_RANGE_ROWS; i++) {
    const struct range_total *range = &results->ranges.items[i];
    // One of PyTorch's operators is many ranges, one inside the other.
    if (i && range->launches && range->launches == range[-1].launches &&
        range->kernel_ns == range[-1].kernel_ns && range->count == range[-1].count)
      continue;
    shown++;
    fputs("| ", out);
    markup_code(out, range->name, RANGE_BYTES, true);
    fprintf(out, " | %s | %s | %s | %s | %s | %s |\n", figure_count((double)range->count).text,
            figure_time(range->open_ns).text, figure_time(range->idle_ns).text,
            figure_count((double)range->launches).text, figure_time(range->kernel_ns).text,
            figure_time(range->copy_ns).text);
  }
  print_rest(out, results->ranges.count, shown, "ranges");
}

static void print_ranks(FILE *out, const struct results *results) {
  const struct balance *balance = &results->balance;
  if (!balance->ranks.count) return;
  fputs("\n### By rank\n\n| Rank | Computing | Communicating |\n|---|--:|--:|\n", out);
  size_t shown = 0;
  for (const struct rank *rank = balance->ranks.items;
       rank < balance->ranks.items + balance->ranks.count; rank++) {
    if (shown >= MAX_RANK_ROWS && rank != balance->straggler) continue;
    shown++;
    fputs("| ", out);
    if (rank->number != UNKNOWN) fprintf(out, "Rank %" PRId64 ", ", rank->number);
    fprintf(out, "GPU %" PRId64, rank->device);
    if (rank->pid != UNKNOWN) fprintf(out, ", process %" PRId64, rank->pid);
    fprintf(out, "%s | %s | %s |\n", rank == balance->straggler ? " (**the straggler**)" : "",
            figure_time(rank->compute_ns).text, figure_time(rank->communication_ns).text);
  }
  fprintf(out, "\nThe busiest rank computes for %s longer than the mean.\n",
          figure_percent(balance->imbalance).text);
  print_rest(out, balance->ranks.count, shown, "ranks");
}

static void print_copies(FILE *out, const struct results *results) {
  if (!results->copies.count) return;
  fputs("\n### Copies\n\n| Direction | Memory | Count | Bytes | Time | Rate |\n"
        "|---|---|--:|--:|--:|--:|\n",
        out);
  for (size_t i = 0; i < MIN(results->copies.count, MAX_COPY_ROWS); i++) {
    const struct copy_total *copy = &results->copies.items[i];
    const char *memory =
        memory_names[copy->direction == COPY_TO_DEVICE ? copy->from_memory : copy->to_memory];
    fprintf(out, "| %s", direction_terms[copy->direction].words);
    if (results->devices.count > 1) fprintf(out, ", GPU %" PRId64, copy->device);
    fprintf(out, " | %s | %s | %s | %s | %s%s |\n", memory ?: "–",
            figure_count((double)copy->count).text, figure_bytes(copy->bytes).text,
            figure_time((double)copy->total_ns).text, figure_bytes(copy->gb_per_s * 1e9).text,
            isfinite(copy->gb_per_s) ? "/s" : "");
  }
  print_rest(out, results->copies.count, MAX_COPY_ROWS, "kinds of copy");
}

void time_tables_print(FILE *out, const struct page *page) {
  const struct results *results = page->results;
  if (results->job[WINDOW_GPU].span_ns) print_breakdown(out, results);
  chart_link(out, CHART_TIMELINE, page);
  print_ranges(out, results);
  print_ranks(out, results);
  print_copies(out, results);
}
