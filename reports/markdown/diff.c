// What changed and why comes first, so that a reviewer can stop after three lines.
#include "reports/markdown/diff.h"

#include "reports/labels.h"
#include "reports/markdown/escape.h"
#include "reports/markdown/table.h"

enum { NAMED_FAILURES = 5 };
#define NOTABLE_POINTS 0.05

static const char *unit_of(const struct comparison *comparison) {
  return is_per_step(comparison) ? "a step" : "the run";
}

static void print_name(FILE *out, const struct function_change *change, bool in_table) {
  markup_code(out, change->function->short_name, SHORT_NAME_BYTES, in_table);
}

static void print_time(FILE *out, const struct comparison *comparison) {
  const struct difference *time = &comparison->time;
  fprintf(out, "%s takes **%s**, against %s: ",
          is_per_step(comparison) ? "A step" : "From the first GPU operation to the last, the run",
          figure_time(time->ns[NEW]).text, figure_time(time->ns[BASE]).text);
  if (is_real(time))
    fprintf(out, "**%s %s**, where noise is ", figure_percent(fabs(growth(time))).text,
            change_ns(time) > 0 ? "longer" : "shorter");
  else
    fprintf(out, "**no real change**, since %s is within noise of ",
            figure_growth(growth(time)).text);
  fprintf(out, "±%s.\n", figure_percent(time->noise_ns / time->ns[BASE]).text);
}

static void print_cause(FILE *out, const struct comparison *comparison) {
  const double *base = comparison->sides[BASE].parts_ns, *new = comparison->sides[NEW].parts_ns;
  double whole_ns = change_ns(&comparison->time), sign = whole_ns > 0 ? 1 : -1, idle_change_ns = 0;
  enum part most = PART_KERNELS;
  for (enum part part = 0; part < PART_COUNT; part++) {
    if (part >= PART_FIRST_IDLE)
      idle_change_ns += new[part] - base[part];
    else if (part < PART_OUTSIDE &&
             sign * (new[part] - base[part]) > sign * (new[most] - base[most]))
      most = part;
  }
  bool waits = sign * idle_change_ns > sign * (new[most] - base[most]);
  if (is_real(&comparison->time))
    fprintf(out, "The main cause is %s %s (%s).\n", sign > 0 ? "more" : "less",
            waits                  ? "waiting for the host"
            : most == PART_KERNELS ? "time in kernels"
            : most == PART_COPIES  ? "time in copies"
                                   : "time in communication",
            figure_change(waits ? idle_change_ns : new[most] - base[most]).text);
  for (size_t i = 0; i < comparison->functions.count; i++) {
    const struct function_change *change = &comparison->functions.items[i];
    if (!is_real(&change->time)) continue;
    fprintf(out, "All kernels together changed by %s, and most of all ",
            figure_change(change_ns(&comparison->kernel_time)).text);
    print_name(out, change, false);
    fprintf(out, " (%s).\n", figure_change(change_ns(&change->time)).text);
    return;
  }
  fputs("No kernel changed by more than its noise.\n", out);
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
  if (gate->whole_fails)
    fprintf(out, "- The time of %s: %s\n", unit_of(comparison),
            figure_growth(growth(&comparison->time)).text);
  for (size_t i = 0, named = 0; i < comparison->functions.count && named < NAMED_FAILURES; i++) {
    const struct function_change *change = &comparison->functions.items[i];
    if (!change->fails) continue;
    fputs("- ", out), print_name(out, change, false), named++;
    fprintf(out, ": %s\n",
            change->heaviest[BASE] ? figure_growth(growth(&change->time)).text : "new");
  }
}

static void print_parts(FILE *out, const struct comparison *comparison) {
  const struct run_side *base = &comparison->sides[BASE], *new = &comparison->sides[NEW];
  fprintf(out, "\n## Where the time went\n\n| In %s | Base | New | Change |\n|---|--:|--:|--:|\n",
          unit_of(comparison));
  for (const enum part *part = part_order; part < part_order + COUNT_OF(part_order); part++)
    if (base->parts_ns[*part] + new->parts_ns[*part] > 0)
      fprintf(out, "| %s | %s | %s | %s |\n", part_terms[*part].words,
              figure_time(base->parts_ns[*part]).text, figure_time(new->parts_ns[*part]).text,
              figure_change(new->parts_ns[*part] - base->parts_ns[*part]).text);
  fprintf(out, "| **All** | %s | %s | %s |\n| **Serial fraction** | %s | %s | |\n",
          figure_time(comparison->time.ns[BASE]).text, figure_time(comparison->time.ns[NEW]).text,
          figure_change(change_ns(&comparison->time)).text,
          figure_percent(base->serial_fraction).text, figure_percent(new->serial_fraction).text);
}

// Each of these prints to `out` unless that is NULL, and counts what it would print in `*said`.
static void say_shift(FILE *out, int *said, const char *what, const char *from, const char *to) {
  if (out) fprintf(out, "%s%s %s → %s", *said ? "; " : "", what, from, to);
  ++*said;
}

static void say_points(FILE *out, int *said, const char *what, double from, double to) {
  if (fabs(to - from) >= NOTABLE_POINTS)
    say_shift(out, said, what, figure_percent(from).text, figure_percent(to).text);
}

static int say_traits(FILE *out, const struct function_change *change) {
  const struct kernel *base = change->heaviest[BASE], *new = change->heaviest[NEW];
  int said = 0;
  if (fabs(change->launches[NEW] / change->launches[BASE] - 1) >= NOTABLE_POINTS)
    say_shift(out, &said, "launches", figure_mean(change->launches[BASE]).text,
              figure_mean(change->launches[NEW]).text);
  enum budget from = base->verdict.budget, to = new->verdict.budget;
  if (from && to && from != to && base->verdict.rival != to && new->verdict.rival != from)
    say_shift(out, &said, "limit", budget_terms[from].name, budget_terms[to].name);
  if (isnan(base->occupancy.achieved + new->occupancy.achieved))
    say_points(out, &said, "occupancy", base->occupancy.theoretical, new->occupancy.theoretical);
  else
    say_points(out, &said, "occupancy", base->occupancy.achieved, new->occupancy.achieved);
  if (isnan(base->sm_active) == isnan(new->sm_active))
    say_points(out, &said, "serial", base->serial_fraction, new->serial_fraction);
  return said;
}

static void print_function(FILE *out, const struct function_change *change, bool with_share) {
  fputs("| ", out);
  print_name(out, change, true);
  for (enum side side = 0; side < SIDE_COUNT; side++)
    fprintf(out, " | %s", change->heaviest[side] ? figure_time(change->time.ns[side]).text : "–");
  if (is_on_both_sides(change))
    fprintf(out, " | %s%s | ", figure_growth(growth(&change->time)).text,
            is_real(&change->time) ? "" : " (noise)");
  else
    fputs(change->heaviest[NEW] ? " | new | " : " | gone | ", out);
  if (with_share)
    fprintf(out, "%s%s | ", change->share <= -0.0005 ? "−" : "",
            figure_percent(fabs(change->share)).text);
  if (is_on_both_sides(change)) say_traits(out, change);
  fputs(" |\n", out);
}

static void print_functions(FILE *out, const struct comparison *comparison, size_t rows) {
  bool with_share = is_real(&comparison->time);
  size_t changed = 0;
  double folded_ns = 0;
  fputs("\n## Kernels\n\n", out);
  for (size_t i = 0; i < comparison->functions.count; i++) {
    const struct function_change *change = &comparison->functions.items[i];
    if (is_on_both_sides(change) && !is_real(&change->time) && !say_traits(NULL, change)) continue;
    if (!changed && rows)
      fprintf(out,
              "| Kernel | Base | New | Change |%s What else changed |\n|---|--:|--:|--:|%s---|\n",
              with_share ? " Share of the change |" : "", with_share ? "--:|" : "");
    if (changed++ < rows)
      print_function(out, change, with_share);
    else
      folded_ns += change_ns(&change->time);
  }
  if (changed)
    fprintf(out, "\nTimes are each function's in %s, over all its launches. ", unit_of(comparison));
  if (changed > rows)
    fprintf(out, "%s more changed, by %s together, and are in the JSON. ",
            figure_count((double)(changed - rows)).text, figure_change(folded_ns).text);
  fprintf(out, "%s of %s functions did not change by more than their noise.\n",
          figure_count((double)(comparison->functions.count - changed)).text,
          figure_count((double)comparison->functions.count).text);
}

static void print_run(FILE *out, const char *name, const struct run_side *side, bool per_step) {
  const struct results *results = side->results;
  fprintf(out, "- %s: ", name);
  markup_code(out, results->run->title ?: results->run->program, LABEL_BYTES, false);
  fprintf(out, ", %s launches", figure_count((double)results->launches).text);
  if (per_step) fprintf(out, ", %s steps", figure_count(side->steps).text);
  if (results->devices.count) {
    fprintf(out, ", on %zu × ", results->devices.count);
    markup_text(out, results->devices.items->device->name ?: "unknown GPU", LABEL_BYTES);
  }
  fputs(", in mode ", out);
  markup_text(out, results->run->mode ?: "unknown", LABEL_BYTES);
  fputs(".\n", out);
}

static void render(FILE *out, void *context, size_t rows) {
  const struct comparison *comparison = *(const struct comparison **)context;
  const struct results *new = comparison->sides[NEW].results;
  bool has_times = comparison->time.ns[BASE] > 0 && comparison->time.ns[NEW] > 0;
  markup_heading(out, "GPU performance diff", new->run->title ?: new->run->program, new->range);
  if (has_times) {
    print_time(out, comparison);
    print_cause(out, comparison);
  } else {
    fputs("One of the runs has no GPU time, so there is nothing to compare.\n", out);
  }
  print_gate(out, comparison);
  for (size_t i = 0; i < comparison->warning_count; i++)
    fprintf(out, "\n**Warning:** %s\n", comparison->warnings[i]);
  if (has_times) {
    print_parts(out, comparison);
    print_functions(out, comparison, rows);
  }
  fputs("\n## How this was compared\n\n", out);
  print_run(out, "Base", &comparison->sides[BASE], is_per_step(comparison));
  print_run(out, "New", &comparison->sides[NEW], is_per_step(comparison));
  fprintf(out,
          "- Noise is how much two runs of one program may differ: a floor for drift, plus the "
          "spread within these runs.%s\n",
          new->devices.count > 1 ? " Times are those of the mean GPU." : "");
}

bool markdown_diff(FILE *out, const struct comparison *comparison, size_t top) {
  return layout_print(out, render, &comparison, top);
}
