// Prints the top of the Markdown report. Many readers stop there, so it uses plain words and does
// not rely on the tables below.
#include "reports/markdown/summary.h"

#include "analyzer/model/format.h"
#include "reports/labels.h"
#include "reports/markdown/escape.h"
#include "reports/markdown/families.h"
#include "reports/markdown/kernel_detail.h"
#include "reports/markdown/lines.h"
#include "reports/page.h"

#include <ctype.h>
#include <string.h>

enum { MAX_NAMED_PHASES = 4, MAX_NAMED_WASTE = 3 };
// Wasteful access is named for a kernel with this share of kernel time.
#define WASTE_SHARE 0.10
// The operation that ends this share of the idle time is named.
#define MAIN_GAP_SHARE 0.25
// A budget with a smaller share of kernel time is not mentioned.
#define NOTABLE_SHARE 0.01
// From this serial fraction up, the summary names the main reason why no kernel computes.
#define MIN_SERIAL_FRACTION 0.50
// A smaller speed-up would print as "1.00×".
#define MIN_SPEEDUP 1.005

// For copies and communication this starts a sentence. For idle time it ends one, about the host.
static const char *const main_causes[PART_COUNT] = {
    [PART_COMMUNICATION] = "It is bound by communication: the GPU only communicates for",
    [PART_COPIES] = "It is bound by its copies: the GPU only copies for",
    [PART_IDLE_LOAD] = "while it loads or compiles",
    [PART_IDLE_ALLOCATE] = "while it allocates and frees",
    [PART_IDLE_LAUNCH] = "while it launches kernels",
    [PART_IDLE_SYNC] = "while it is in syncs and blocking copies",
    [PART_IDLE_HOST] = "while it works outside CUDA",
};

static void print_function(FILE *out, const struct function *function) {
  if (function->task) fprintf(out, "the %s (", function->task);
  markdown_escape_code(out, function->short_name, SHORT_NAME_BYTES, false);
  if (function->task) fputc(')', out);
}

static const char *primary_phase_words(const struct results *results) {
  return results->plan.phase_count > 1 ? "the phases together"
         : results->plan.phase_count   ? "a step"
         : results->range              ? "the range"
                                       : "the GPU's work";
}

static void print_phases(FILE *out, const struct results *results, const char *whole) {
  const struct phase_plan *plan = &results->plan;
  size_t named = plan->phase_count > MAX_NAMED_PHASES ? MAX_NAMED_PHASES - 1 : plan->phase_count;
  if (plan->phase_count > 1) fprintf(out, "This %s is made of ", whole);
  for (size_t i = 0; i < named; i++) {
    const struct planned_phase *phase = &plan->phases[i];
    struct formatted step = format_duration(own_ns(&results->time.phases[i].job) /
                                            (double)phase->steps),
                     steps = format_count((double)phase->steps);
    if (plan->phase_count > 1) {
      markdown_escape_text(out, phase->name, LABEL_BYTES);
      fprintf(out, ": %s step%s of **%s**; ", steps.text, phase->steps == 1 ? "" : "s", step.text);
    } else if (phase->steps > 1) {
      fprintf(out, "This %s repeats a step of **%s**, %s times; ", whole, step.text, steps.text);
    } else {
      fprintf(out, "This %s has one step, of **%s**; ", whole, step.text);
    }
  }
  if (named < plan->phase_count) fprintf(out, "%zu more phases; ", plan->phase_count - named);
  const struct interval *job = results->time.job;
  fprintf(out, "start-up%s and the end take another %s. ",
          job[INTERVAL_ONE_OFF].span_ns ? ", one-off work" : "",
          format_duration(own_ns(&job[INTERVAL_PROCESS]) - own_ns(&job[INTERVAL_PHASES])).text);
}

static void print_amdahl_limit(FILE *out, const struct results *results) {
  const struct interval *primary = primary_interval(results);
  const char *whole = results->range ? "range" : is_imported(results->run) ? "recording" : "run";
  if (results->plan.phase_count) print_phases(out, results, whole);
  if (results->time.primary == INTERVAL_GPU) {
    double whole_ns = own_ns(&results->time.job[INTERVAL_PROCESS]);
    fprintf(out,
            "The GPU's work, from its first operation to its last, takes **%s**, which is %s of "
            "this %s %s. ",
            format_duration(own_ns(primary)).text, format_percent(own_ns(primary) / whole_ns).text,
            format_duration(whole_ns).text, whole);
  }
  fprintf(out, "Kernels compute for **%s** of ", format_percent(1 - primary->serial_fraction).text);
  if (results->plan.phase_count)
    fputs(results->plan.phase_count > 1 ? "the steps' time" : "each step", out);
  else if (results->time.primary == INTERVAL_GPU)
    fputs("that time", out);
  else
    fprintf(out, "this %s %s", format_duration(own_ns(primary)).text, whole);
  if (primary->amdahl_limit < LARGEST_SHOWN_LIMIT)
    fprintf(out, ", so faster kernels alone can speed it up by at most %s",
            format_factor(primary->amdahl_limit).text);
  else if (!isnan(primary->serial_fraction))
    fputs(", so its speed is that of its kernels", out);
  fputs(".\n", out);
}

// Ends the sentence on the GPU's idle time with the operation that most of it ends at, if there is
// one.
static void print_main_gap(FILE *out, const struct results *results) {
  const struct gap_total *gap = results->time.gaps.items;
  if (results->time.gaps.count &&
      (double)gap->idle_ns >=
          MAIN_GAP_SHARE * (double)idle_ns(primary_interval(results)->parts_ns)) {
    fprintf(out, ", and %s of that, in %s gap%s, ends at ",
            format_duration((double)gap->idle_ns).text, format_count((double)gap->count).text,
            gap->count == 1 ? "" : "s");
    if (gap->function && gap->function->task) {
      fprintf(out, "%s's %s (%s", gap->function->library, gap->function->task,
              gap->functions > 1 ? "mostly " : "");
      markdown_escape_code(out, gap->function->short_name, SHORT_NAME_BYTES, false);
      fputc(')', out);
    } else if (gap->function)
      print_function(out, gap->function);
    else
      fputs(labels_gap_end(gap), out);
  }
  fputs(".\n", out);
}

static void print_main_cause(FILE *out, const struct results *results) {
  const struct interval *interval = primary_interval(results);
  if (!(interval->serial_fraction >= MIN_SERIAL_FRACTION)) return;
  const int64_t *parts_ns = interval->parts_ns;
  enum part idle = PART_FIRST_IDLE, busy = parts_ns[PART_COPIES] > parts_ns[PART_COMMUNICATION]
                                               ? PART_COPIES
                                               : PART_COMMUNICATION;
  for (enum part part = idle; part < PART_COUNT; part++)
    if (parts_ns[part] > parts_ns[idle]) idle = part;
  if (parts_ns[busy] > idle_ns(parts_ns)) {
    fprintf(out, "%s %s of the time.\n", main_causes[busy],
            format_percent((double)parts_ns[busy] / own_ns(interval)).text);
    return;
  }
  fprintf(out, "It is **host-bound**: the GPU waits for the host %s of the time, most of all %s",
          format_percent((double)idle_ns(parts_ns) / own_ns(interval)).text, main_causes[idle]);
  print_main_gap(out, results);
}

// Lists the budgets by falling share of kernel time.
static void print_budgets(FILE *out, const struct results *results, const char *opening) {
  bool shown[BUDGET_COUNT] = {false};
  for (bool first = true;; first = false) {
    enum budget next = BUDGET_COUNT;
    for (enum budget budget = 0; budget < BUDGET_COUNT; budget++)
      if (!shown[budget] && (next == BUDGET_COUNT || results->kernels.budget_share_ns[budget] >
                                                         results->kernels.budget_share_ns[next]))
        next = budget;
    double share = next < BUDGET_COUNT ? (double)results->kernels.budget_share_ns[next] /
                                             (double)results->totals.share_ns
                                       : 0;
    if (share < NOTABLE_SHARE) break;
    shown[next] = true;
    fprintf(out, "%s %s %s", first ? opening : ";", format_percent(share).text,
            budget_labels[next].words);
  }
  fputs(".\n", out);
}

static bool has_earlier_row(const struct results *results, const struct kernel_group *row) {
  const struct kernel_group *earlier = results->rows.groups.items;
  while (earlier->heaviest->function->symbol != row->heaviest->function->symbol) earlier++;
  return earlier != row;
}

// Wasteful access is named even if the program has larger problems, since its author will want to
// know.
static void print_waste(FILE *out, const struct results *results) {
  size_t named = 0;
  for (size_t i = 0; i < results->rows.groups.count && named < MAX_NAMED_WASTE; i++) {
    const struct kernel_group *row = &results->rows.groups.items[i];
    const struct kernel *kernel = row->heaviest;
    double share = (double)row->share_ns / (double)results->totals.share_ns;
    if (!(share >= WASTE_SHARE) || !is_wasteful(&kernel->access) || kernel->function->library ||
        has_earlier_row(results, row))
      continue;
    fputs(named++ ? "; " : "", out);
    print_function(out, kernel->function);
    fputs(kernel->access.waste == WASTE_UNCOALESCED ? " has uncoalesced memory access"
                                                    : " has bank conflicts",
          out);
    if (kernel->access.line) fputs(" at ", out), kernel_detail_line(out, kernel->access.line);
  }
  if (named) fputs(".\n", out);
}

// Underfilled and communication kernels can be recognised from their grids and names alone.
static void print_without_counters(FILE *out, const struct results *results) {
  const char *joint = ", but of kernel time";
  fputs("Without hardware counters, most kernels' limits are not known", out);
  for (enum budget budget = BUDGET_UNDERFILLED; budget < BUDGET_COUNT; budget++) {
    double share =
        (double)results->kernels.budget_share_ns[budget] / (double)results->totals.share_ns;
    if (!(share >= NOTABLE_SHARE)) continue;
    fprintf(out, "%s %s %s", joint, format_percent(share).text, budget_labels[budget].words);
    joint = ", and";
  }
  fputs(".\n", out);
}

static void print_step(FILE *out, const struct finding *finding, bool capital) {
  const char *words = finding->heading;
  fprintf(out, "%c%s", capital ? toupper(*words) : *words, words + 1);
  if (!finding->kernel) return;
  fputc(' ', out);
  print_function(out, finding->kernel->function);
}

static void print_gain(FILE *out, double speedup, bool up_to) {
  if (speedup < MIN_SPEEDUP)
    fputs("no gain for now", out);
  else
    fprintf(out, "%s %s", up_to ? "up to" : "about", format_factor(speedup).text);
}

static void print_together(FILE *out, const struct joint_gain *together) {
  fputs("\nChanges ", out);
  for (unsigned left = together->findings; left; left &= left - 1) {
    int count = __builtin_popcount(left);
    fprintf(out, "%d%s", __builtin_ctz(left) + 1, count > 2 ? ", " : count > 1 ? " and " : "");
  }
  fputs(" together: **", out), print_gain(out, together->speedup, together->up_to);
  fputs("**.\n", out);
}

static void print_findings(FILE *out, const struct results *results) {
  fprintf(out, "\n## What to do\n\nEach figure is the speed-up of %s from that change alone.\n\n",
          primary_phase_words(results));
  for (size_t i = 0; i < MIN(results->findings.count, SHOWN_FINDINGS); i++) {
    const struct finding *finding = &results->findings.items[i];
    fprintf(out, "%zu. **", i + 1);
    print_step(out, finding, true);
    if (isfinite(finding->speedup))
      fputs(": ", out), print_gain(out, finding->speedup, finding->up_to);
    fputs(".**\n   ", out);
    markdown_escape_text(out, finding->text, SENTENCE_BYTES);
    lines_print_finding(out, results->tables, finding);
    fputc('\n', out);
  }
  if (results->findings.together.findings) print_together(out, &results->findings.together);
}

static void print_next_step(FILE *out, const struct results *results) {
  const struct finding *best = results->findings.items;
  if (results->findings.nothing_to_fix) {
    fprintf(out,
            "**There is nothing to fix%s:** the GPU is kept busy, and the kernels that matter are "
            "near a peak of the hardware. Only less work would make it faster.\n",
            results->plan.phase_count ? " in the steps" : "");
  } else if (results->findings.count && !(best->speedup < MIN_SPEEDUP)) {
    fputs("**The best next step:** ", out);
    print_step(out, best, false);
    if (*best->lines)
      fputs(", at ", out), lines_print_line(out, results->tables, *best->lines, false);
    if (isfinite(best->speedup)) {
      fprintf(out, ", which would make %s **", primary_phase_words(results));
      print_gain(out, best->speedup, best->up_to);
      fputs("** as fast", out);
    }
    fputs(".\n", out);
  } else if (results->totals.whole_run.total_ns) {
    fputs("No single change was found that would gain 2%.\n", out);
  }
}

static void print_estimate(FILE *out, const char *estimate, double error) {
  fprintf(out, "**%s**", estimate);
  if (isfinite(error)) fprintf(out, " (±%s)", format_percent(error).text);
}

// When only capture windows were traced, the reader must learn that before any number.
static void print_capture_windows(FILE *out, const struct results *results) {
  const struct capture *capture = &results->capture;
  size_t count = capture->windows.count;
  fprintf(out, "Of %s, %s was traced, in %s window%s, and the times below are of that part.",
          format_duration((double)results->run->end_ns).text,
          format_duration((double)capture->length_ns).text, format_count((double)count).text,
          count == 1 ? "" : "s");
  if (capture->is_estimate) {
    fputs(" The kernels' totals are **estimates** for the whole run: ", out);
    print_estimate(out, format_count((double)results->totals.whole_run.launches).text,
                   capture->launches_error);
    fputs(" launches that took ", out);
    print_estimate(out, format_duration((double)recorded_ns(&results->totals.whole_run)).text,
                   capture->kernel_ns_error);
    fputs(isfinite(capture->kernel_ns_error) ? "." : ". One window cannot tell their error.", out);
  }
  fputs("\n\n", out);
}

void summary_print(FILE *out, const struct results *results) {
  markdown_escape_title(out, "GPU performance", results->run->title ?: results->run->program,
                        results->range);
  if (!results->notes.complete)
    fputs("**This recording is incomplete.** The notes at the end say what is missing.\n\n", out);
  if (results->capture.windows.count) print_capture_windows(out, results);
  if (!results->totals.whole_run.total_ns &&
      !results->time.job[INTERVAL_GPU].parts_ns[PART_KERNELS]) {
    fputs(results->totals.whole_run.launches || results->totals.busy_ns
              ? "No kernel time was recorded.\n"
              : "No GPU work was seen.\n",
          out);
  } else {
    print_amdahl_limit(out, results);
    print_main_cause(out, results);
    if (results->sampling.sample_count || results->catalog.replay_count)
      print_budgets(out, results, "Of kernel time,");
    else if (results->kernels.modelled_share >= NOTABLE_SHARE)
      print_budgets(out, results,
                    "Without hardware counters, the operators' shapes and the grids show this of "
                    "kernel time:");
    else
      print_without_counters(out, results);
    families_print_arithmetic(out, results);
    print_waste(out, results);
    fputc('\n', out);
  }
  print_next_step(out, results);
  if (results->findings.count) print_findings(out, results);
}
