// Prints the Markdown of a diff. What changed and why comes first, so that a reviewer can stop
// reading after three lines.
#include "reports/markdown/diff.h"

#include "analyzer/model/format.h"
#include "reports/labels.h"
#include "reports/markdown/escape.h"
#include "reports/markdown/fit.h"
#include "reports/markdown/lines.h"
#include "reports/markdown/table.h"

enum { NAMED_FAILURES = 5 };
// A share that moves by five points, or a count that moves by 5%, is worth a mention.
#define NOTABLE_CHANGE 0.05

static const char *unit_of(const struct comparison *comparison) {
  return is_by_step(comparison) ? "a step" : "the run";
}

static double scale_of(const struct comparison *comparison) {
  return is_by_step(comparison) ? 1 : comparison->sides[BASE].steps;
}

static void print_name(FILE *out, const struct function_change *change, bool in_table) {
  markdown_escape_code(out, function_of_change(change)->short_name, SHORT_NAME_BYTES, in_table);
}

static void print_time(FILE *out, const struct comparison *comparison) {
  bool one_loop = is_one_loop(comparison);
  const struct difference *time = one_loop ? &comparison->time : &comparison->total;
  double scale = one_loop ? 1 : scale_of(comparison);
  fprintf(out, "%s **%s**, against %s: ",
          !is_per_step(comparison) ? "From the first GPU operation to the last, the run takes"
          : one_loop               ? "A step takes"
                                   : "At the new run's times, the base run's work takes",
          format_duration(scale * time->ns[NEW]).text,
          format_duration(scale * time->ns[BASE]).text);
  if (is_real(time))
    fprintf(out, "**%s %s**, where noise is ", format_percent(fabs(growth(time))).text,
            change_ns(time) > 0 ? "longer" : "shorter");
  else
    fprintf(out, "**no real change**, since %s is within noise of ",
            format_growth(growth(time)).text);
  fprintf(out, "±%s.\n", format_percent(noise_ns(time) / time->ns[BASE]).text);
}

static void print_cause(FILE *out, const struct comparison *comparison) {
  const double *base = comparison->sides[BASE].parts_ns, *new = comparison->sides[NEW].parts_ns;
  double whole_ns = change_ns(&comparison->total), sign = whole_ns > 0 ? 1 : -1, idle_change_ns = 0;
  double scale = scale_of(comparison);
  enum part most = PART_KERNELS;
  for (enum part part = 0; part < PART_COUNT; part++) {
    if (part >= PART_FIRST_IDLE)
      idle_change_ns += new[part] - base[part];
    else if (part < PART_OUTSIDE &&
             sign * (new[part] - base[part]) > sign * (new[most] - base[most]))
      most = part;
  }
  bool waits = sign * idle_change_ns > sign * (new[most] - base[most]);
  if (is_real(&comparison->total))
    fprintf(out, "The main cause is %s %s (%s).\n", sign > 0 ? "more" : "less",
            waits                  ? "waiting for the host"
            : most == PART_KERNELS ? "time in kernels"
            : most == PART_COPIES  ? "time in copies"
                                   : "time in communication",
            format_change(scale * (waits ? idle_change_ns : new[most] - base[most])).text);
  for (size_t i = 0; i < comparison->functions.count; i++) {
    const struct function_change *change = &comparison->functions.items[i];
    if (!is_real(&change->time)) continue;
    fprintf(out, "All kernels together changed by %s, and most of all ",
            format_change(scale * change_ns(&comparison->kernel_time)).text);
    print_name(out, change, false);
    fprintf(out, " (%s).\n", format_change(scale * change_ns(&change->time)).text);
    return;
  }
  fputs("No kernel changed by more than its noise.\n", out);
}

static void print_slower_line(FILE *out, const struct comparison *comparison) {
  const struct line_change *change = comparison->slower_lines;
  if (!comparison->slower_line_count) return;
  fputs("The line that got slower most is ", out);
  lines_print_line(out, comparison->sides[NEW].results->tables, change->lines[NEW], false);
  fprintf(out, " (%s).\n",
          format_change(scale_of(comparison) * (change->ns[NEW] - change->ns[BASE])).text);
}

static void print_gate(FILE *out, const struct comparison *comparison) {
  const struct gate *gate = &comparison->gate;
  if (gate->outcome == GATE_NONE) return;
  fprintf(out, "\n**The gate of %g%% ", 100 * gate->limit);
  if (gate->outcome != GATE_FAILED) {
    fputs(gate->outcome == GATE_PASSED ? "passed.**\n" : "cannot be judged.**\n", out);
    return;
  }
  fputs("failed:**\n\n", out);
  if (is_by_step(comparison) ? gate->total_fails || gate->failing_phase : gate->total_fails)
    fprintf(out, "- The time of %s: %s\n", unit_of(comparison),
            format_growth(growth(is_by_step(comparison) ? &comparison->time : &comparison->total))
                .text);
  for (size_t i = 0; !is_one_loop(comparison) && i < comparison->phase_count; i++) {
    const struct phase_change *phase = &comparison->phases[i];
    if (!phase->fails) continue;
    fputs("- The phase ", out), markdown_escape_code(out, phase->name, LABEL_BYTES, false);
    fprintf(out, ": %s\n",
            phase->places[BASE] == UNKNOWN ? "new" : format_growth(growth(&phase->step)).text);
  }
  if (gate->kernel_time_fails)
    fprintf(out, "- All kernels together: %s\n",
            format_growth(growth(&comparison->kernel_time)).text);
  for (size_t i = 0, named = 0; i < comparison->functions.count && named < NAMED_FAILURES; i++) {
    const struct function_change *change = &comparison->functions.items[i];
    if (!change->fails) continue;
    fputs("- ", out), print_name(out, change, false), named++;
    fprintf(out, ": %s\n",
            change->heaviest[BASE] ? format_growth(growth(&change->time)).text : "new");
  }
}

static void add_times(struct markdown_table *table, const char *label, double base_ns,
                      double new_ns) {
  if (label) markdown_table_add(table, "%s", label);
  markdown_table_add(table, "%s", format_duration(base_ns).text);
  markdown_table_add(table, "%s", format_duration(new_ns).text);
  markdown_table_add(table, "%s", format_change(new_ns - base_ns).text);
  markdown_table_end_row(table);
}

static void print_slower_lines(FILE *out, const struct comparison *comparison) {
  static const struct markdown_table_column columns[] = {
      {"Line in the new run", MARKDOWN_TABLE_LEFT},
      {"Base", MARKDOWN_TABLE_RIGHT},
      {"New", MARKDOWN_TABLE_RIGHT},
      {"Change", MARKDOWN_TABLE_RIGHT}};
  struct markdown_table table;
  if (!comparison->slower_line_count || !markdown_table_begin(&table, columns, COUNT_OF(columns)))
    return;
  for (size_t i = 0; i < comparison->slower_line_count; i++) {
    const struct line_change *change = &comparison->slower_lines[i];
    lines_print_line(markdown_table_cell(&table, true), comparison->sides[NEW].results->tables,
                     change->lines[NEW], true);
    add_times(&table, nullptr, scale_of(comparison) * change->ns[BASE],
              scale_of(comparison) * change->ns[NEW]);
  }
  fputs("\n## Lines that got slower\n\n", out);
  markdown_table_print(&table, out);
  fprintf(
      out,
      "\nTimes are of each line's kernels and copies in %s, and of the GPU's idle time at it.\n",
      unit_of(comparison));
}

static void print_phases(FILE *out, const struct comparison *comparison) {
  static const struct markdown_table_column columns[] = {
      {"Phase", MARKDOWN_TABLE_LEFT},          {"Steps in base", MARKDOWN_TABLE_RIGHT},
      {"Steps in new", MARKDOWN_TABLE_RIGHT},  {"A step in base", MARKDOWN_TABLE_RIGHT},
      {"A step in new", MARKDOWN_TABLE_RIGHT}, {"Change", MARKDOWN_TABLE_RIGHT},
  };
  struct markdown_table table;
  if ((is_one_loop(comparison) && comparison->phase_count < 2) ||
      !markdown_table_begin(&table, columns, COUNT_OF(columns)))
    return;
  for (const struct phase_change *phase = comparison->phases;
       phase < comparison->phases + comparison->phase_count; phase++) {
    markdown_escape_code(markdown_table_cell(&table, true), phase->name, LABEL_BYTES, true);
    for (enum side side = 0; side < SIDE_COUNT; side++)
      markdown_table_add(&table, "%s", format_count(phase->steps[side]).text);
    for (enum side side = 0; side < SIDE_COUNT; side++)
      markdown_table_add(
          &table, "%s",
          format_duration(phase->places[side] == UNKNOWN ? NAN : phase->step.ns[side]).text);
    if (phase->places[BASE] != UNKNOWN && phase->places[NEW] != UNKNOWN)
      markdown_table_add(&table, "%s%s", format_growth(growth(&phase->step)).text,
                         is_real(&phase->step) ? "" : " (noise)");
    else
      markdown_table_add(&table, "%s",
                         !phase->compared                 ? "not compared"
                         : phase->places[BASE] == UNKNOWN ? "new"
                                                          : "gone");
    markdown_table_end_row(&table);
  }
  fputs("\n## Phases\n\n", out);
  markdown_table_print(&table, out);
}

static void print_parts(FILE *out, const struct comparison *comparison) {
  const struct run_side *base = &comparison->sides[BASE], *new = &comparison->sides[NEW];
  double scale = scale_of(comparison);
  const struct markdown_table_column columns[] = {
      {is_by_step(comparison) ? "In a step" : "In the run", MARKDOWN_TABLE_LEFT},
      {"Base", MARKDOWN_TABLE_RIGHT},
      {"New", MARKDOWN_TABLE_RIGHT},
      {"Change", MARKDOWN_TABLE_RIGHT},
  };
  struct markdown_table table;
  if (!markdown_table_begin(&table, columns, COUNT_OF(columns))) return;
  for (const enum part *part = part_order; part < part_order + COUNT_OF(part_order); part++)
    if (base->parts_ns[*part] + new->parts_ns[*part] > 0)
      add_times(&table, part_labels[*part].words, scale * base->parts_ns[*part],
                scale * new->parts_ns[*part]);
  add_times(&table, "**All**", scale * comparison->total.ns[BASE],
            scale * comparison->total.ns[NEW]);
  markdown_table_add(&table, "**Serial fraction**");
  markdown_table_add(&table, "%s", format_percent(base->serial_fraction).text);
  markdown_table_add(&table, "%s", format_percent(new->serial_fraction).text);
  markdown_table_end_row(&table);
  fputs("\n## Where the time went\n\n", out);
  markdown_table_print(&table, out);
}

// These three describe what changed in a function besides its time. With a nullptr `out` they only
// count the changes, which decides whether a function whose time is within noise gets a row.
static void describe_change(FILE *out, int *count, const char *what, const char *from,
                            const char *to) {
  if (out) fprintf(out, "%s%s %s → %s", *count ? "; " : "", what, from, to);
  ++*count;
}

static void describe_share(FILE *out, int *count, const char *what, double from, double to) {
  if (fabs(to - from) >= NOTABLE_CHANGE)
    describe_change(out, count, what, format_percent(from).text, format_percent(to).text);
}

static int describe_other_changes(FILE *out, const struct function_change *change, double scale) {
  const struct kernel *base = change->heaviest[BASE], *new = change->heaviest[NEW];
  int count = 0;
  if (fabs(change->launches[NEW] / change->launches[BASE] - 1) >= NOTABLE_CHANGE)
    describe_change(out, &count, "launches", format_mean(scale * change->launches[BASE]).text,
                    format_mean(scale * change->launches[NEW]).text);
  // A verdict that flips between the two sides of a near tie is not a real change.
  enum budget from = base->verdict.budget, to = new->verdict.budget;
  if (from && to && from != to && base->verdict.near_tie != to && new->verdict.near_tie != from)
    describe_change(out, &count, "limit", budget_labels[from].name, budget_labels[to].name);
  if (isnan(base->occupancy.achieved + new->occupancy.achieved))
    describe_share(out, &count, "occupancy", base->occupancy.theoretical,
                   new->occupancy.theoretical);
  else
    describe_share(out, &count, "occupancy", base->occupancy.achieved, new->occupancy.achieved);
  // A measured serial fraction cannot be compared with an estimated one.
  if (isnan(base->sm_active) == isnan(new->sm_active))
    describe_share(out, &count, "serial", base->serial_fraction, new->serial_fraction);
  return count;
}

// A function's share of the whole change means something only if that change is more than noise.
static void add_function(struct markdown_table *table, const struct function_change *change,
                         bool with_share, double scale) {
  print_name(markdown_table_cell(table, true), change, true);
  for (enum side side = 0; side < SIDE_COUNT; side++)
    markdown_table_add(table, "%s",
                       change->heaviest[side] ? format_duration(scale * change->time.ns[side]).text
                                              : FORMAT_UNKNOWN);
  if (is_on_both_sides(change))
    markdown_table_add(table, "%s%s", format_growth(growth(&change->time)).text,
                       is_real(&change->time) ? "" : " (noise)");
  else
    markdown_table_add(table, "%s", change->heaviest[NEW] ? "new" : "gone");
  fprintf(markdown_table_cell(table, with_share), "%s%s", change->share <= -0.0005 ? "−" : "",
          format_percent(fabs(change->share)).text);
  if (is_on_both_sides(change))
    describe_other_changes(markdown_table_cell(table, true), change, scale);
  markdown_table_end_row(table);
}

static void print_functions(FILE *out, const struct comparison *comparison, size_t rows) {
  static const struct markdown_table_column columns[] = {
      {"Kernel", MARKDOWN_TABLE_LEFT},
      {"Base", MARKDOWN_TABLE_RIGHT},
      {"New", MARKDOWN_TABLE_RIGHT},
      {"Change", MARKDOWN_TABLE_RIGHT},
      {"Share of the change", MARKDOWN_TABLE_RIGHT | MARKDOWN_TABLE_OPTIONAL},
      {"What else changed", MARKDOWN_TABLE_LEFT},
  };
  struct markdown_table table;
  if (!markdown_table_begin(&table, columns, COUNT_OF(columns))) return;
  size_t changed = 0;
  double unlisted_ns = 0;
  for (size_t i = 0; i < comparison->functions.count; i++) {
    const struct function_change *change = &comparison->functions.items[i];
    if (is_on_both_sides(change) && !is_real(&change->time) &&
        !describe_other_changes(nullptr, change, 1))
      continue;
    if (changed++ < rows)
      add_function(&table, change, is_real(&comparison->total), scale_of(comparison));
    else
      unlisted_ns += change_ns(&change->time);
  }
  fputs("\n## Kernels\n\n", out);
  markdown_table_print(&table, out);
  if (changed)
    fprintf(out, "\nTimes are each function's in %s, over all its launches. ", unit_of(comparison));
  if (changed > rows)
    fprintf(out, "%s more changed, by %s together, and are in the JSON. ",
            format_count((double)(changed - rows)).text,
            format_change(scale_of(comparison) * unlisted_ns).text);
  fprintf(out, "%s of %s functions did not change by more than their noise.\n",
          format_count((double)(comparison->functions.count - changed)).text,
          format_count((double)comparison->functions.count).text);
}

static void print_run(FILE *out, const char *name, const struct run_side *side, bool per_step) {
  const struct results *results = side->results;
  fprintf(out, "- %s: ", name);
  markdown_escape_code(out, results->run->title ?: results->run->program, LABEL_BYTES, false);
  fprintf(out, ", %s launches", format_count((double)results->totals.whole_run.launches).text);
  if (per_step) fprintf(out, ", %s steps", format_count(side->steps).text);
  if (results->catalog.gpus.count) {
    fprintf(out, ", on %zu × ", results->catalog.gpus.count);
    markdown_escape_text(out, results->catalog.gpus.items->device->name ?: "unknown GPU",
                         LABEL_BYTES);
  }
  fputs(", in mode ", out);
  markdown_escape_text(out, results->run->mode ?: "unknown", LABEL_BYTES);
  fputs(".\n", out);
}

static void render(FILE *out, void *context, size_t rows) {
  const struct comparison *comparison = *(const struct comparison **)context;
  const struct results *new = comparison->sides[NEW].results;
  bool has_times = comparison->total.ns[BASE] > 0 && comparison->total.ns[NEW] > 0;
  markdown_escape_title(out, "GPU performance diff", new->run->title ?: new->run->program,
                        new->range);
  if (has_times) {
    print_time(out, comparison);
    print_cause(out, comparison);
    print_slower_line(out, comparison);
  } else {
    fputs("One of the runs has no GPU time, so there is nothing to compare.\n", out);
  }
  print_gate(out, comparison);
  for (size_t i = 0; i < comparison->warning_count; i++)
    fprintf(out, "\n**Warning:** %s\n", comparison->warnings[i]);
  if (has_times) {
    print_slower_lines(out, comparison);
    print_phases(out, comparison);
    print_parts(out, comparison);
    print_functions(out, comparison, rows);
  }
  fputs("\n## How this was compared\n\n", out);
  print_run(out, "Base", &comparison->sides[BASE], is_per_step(comparison));
  print_run(out, "New", &comparison->sides[NEW], is_per_step(comparison));
  fprintf(out,
          "- Noise is how much two runs of one program may differ: a floor for drift, plus the "
          "spread within the base run.%s\n",
          new->catalog.gpus.count > 1 ? " Times are those of the mean GPU." : "");
}

bool markdown_diff(FILE *out, const struct comparison *comparison, size_t top) {
  return markdown_fit_print(out, render, &comparison, top);
}
