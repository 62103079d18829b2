// The report's sections, in the order in which a reviewer with two minutes needs them.
#include "reports/markdown.h"

#include "analyzer/tracing_cost.h"
#include "reports/kernel_table.h"
#include "reports/markup.h"
#include "reports/terms.h"
#include "reports/time_tables.h"
#include "schema/version.h"

#include <inttypes.h>
#include <math.h>
#include <stdlib.h>

enum { GITHUB_LIMIT = 65536, MAX_FINDINGS = 5, MAX_NOTES = 20 };
enum { LABEL_BYTES = 100, SENTENCE_BYTES = 800 };

static void print_limits(FILE *out, const struct results *results) {
  const struct window *process = &results->job[WINDOW_PROCESS],
                      *headline = &results->job[results->headline];
  const char *whole = results->range ? "range" : "run";
  if (results->steady.steps)
    fprintf(out,
            "This %s %s repeats a step of %s, %s times; start-up and the end take the other %s. In "
            "that steady state, kernels compute for %s of the time",
            figure_time(own_ns(process)).text, whole,
            figure_time(own_ns(headline) / (double)results->steady.steps).text,
            figure_count((double)results->steady.steps).text,
            figure_time(own_ns(process) - own_ns(headline)).text,
            figure_percent(1 - headline->serial_fraction).text);
  else
    fprintf(out, "Kernels compute for %s of this %s %s",
            figure_percent(1 - process->serial_fraction).text, figure_time(own_ns(process)).text,
            whole);
  if (isfinite(headline->amdahl_limit))
    fprintf(out, ", so faster kernels alone can speed it up by at most %s",
            figure_factor(headline->amdahl_limit).text);
  fputs(".\n", out);
}

static void print_budgets(FILE *out, const struct results *results) {
  bool shown[BUDGET_COUNT] = {false};
  for (bool first = true;; first = false) {
    enum budget next = BUDGET_COUNT;
    for (enum budget budget = 0; budget < BUDGET_COUNT; budget++)
      if (!shown[budget] &&
          (next == BUDGET_COUNT || results->budget_ns[budget] > results->budget_ns[next]))
        next = budget;
    double share =
        next < BUDGET_COUNT ? (double)results->budget_ns[next] / (double)results->kernel_ns : 0;
    if (share < 0.01) break;
    shown[next] = true;
    fprintf(out, "%s %s %s", first ? "Of kernel time," : ";", figure_percent(share).text,
            budget_terms[next].words);
  }
  fputs(".\n", out);
}

static void print_finding(FILE *out, const struct results *results, const struct finding *finding) {
  if (finding->kernel) {
    markup_code(out, finding->kernel->function->short_name, SHORT_NAME_BYTES, false);
    fputs(": ", out);
  }
  markup_text(out, finding->text, SENTENCE_BYTES);
  if (isfinite(finding->speedup))
    fprintf(out, " **%s %s** for %s.", finding->up_to ? "Up to" : "About",
            figure_factor(finding->speedup).text,
            results->steady.steps ? "the steady state"
            : results->range      ? "the range"
                                  : "the whole run");
  fputc('\n', out);
}

static void print_answer(FILE *out, const struct results *results) {
  fputs("# GPU performance: ", out);
  markup_text(out, results->run->title ?: results->run->program, LABEL_BYTES);
  if (results->range) {
    fputs(", range ", out);
    markup_text(out, results->range, LABEL_BYTES);
  }
  fputs("\n\n", out);
  if (!results->complete)
    fputs("**This recording is incomplete.** The notes at the end say what is missing.\n\n", out);
  if (!results->kernel_ns) {
    fputs(results->launches || results->busy_ns ? "No kernel time was recorded.\n"
                                                : "No GPU work was seen.\n",
          out);
  } else {
    print_limits(out, results);
    print_budgets(out, results);
  }
  if (results->nothing_to_fix)
    fprintf(out,
            "**There is nothing to fix%s:** the GPU is kept busy, and the kernels that matter are "
            "near a peak of the hardware. Only less work would make it faster.\n",
            results->steady.steps ? " in the steady state" : "");
  if (!results->findings.count && !results->nothing_to_fix && results->kernel_ns)
    fputs("No single change was found that would gain 2%.\n", out);
  if (!results->findings.count) return;
  if (!results->nothing_to_fix) {
    fputs("The best next step: ", out);
    print_finding(out, results, &results->findings.items[0]);
  }
  fputs("\n## What to do\n\n", out);
  for (size_t i = 0; i < MIN(results->findings.count, MAX_FINDINGS); i++) {
    fprintf(out, "%zu. ", i + 1);
    print_finding(out, results, &results->findings.items[i]);
  }
}

static void print_setting(FILE *out, const struct results *results) {
  const struct run *run = results->run;
  fputs("- Program: ", out);
  markup_code(out, run->program, LABEL_BYTES, false);
  if (run->arguments && *run->arguments) {
    fputs(" with ", out);
    markup_code(out, run->arguments, SENTENCE_BYTES, false);
  }
  if (run->exit_status != UNKNOWN) fprintf(out, ", exit status %" PRId64, run->exit_status);
  fputs(".\n", out);
  for (size_t i = 0; i < results->devices.count; i++) {
    const struct device_result *device = &results->devices.items[i];
    fprintf(out, "- GPU %zu: ", i);
    markup_text(out, device->device->name, LABEL_BYTES);
    if (device->device->sm_count != UNKNOWN)
      fprintf(out, ", %" PRId64 " SMs", device->device->sm_count);
    if (isfinite(device->peak_dram_gb_per_s))
      fprintf(out, ", DRAM peak %s GB/s", figure_count(device->peak_dram_gb_per_s).text);
    fputs(".\n", out);
  }
  fputs("- Versions: gpucollect ", out);
  markup_text(out, run->collector_version, LABEL_BYTES);
  fputs(", gpuanalyze " RELEASE_VERSION, out);
  const struct process *first = results->tables->of[TABLE_PROCESSES].count
                                    ? tables_row(results->tables, TABLE_PROCESSES, 0)
                                    : NULL;
  if (first && first->driver_version != UNKNOWN)
    fprintf(out, ", driver for CUDA %" PRId64 ".%" PRId64, first->driver_version / 1000,
            first->driver_version % 1000 / 10);
  if (first && first->cupti_version != UNKNOWN)
    fprintf(out, ", CUPTI API %" PRId64, first->cupti_version);
  fputs(".\n", out);
}

static void print_method(FILE *out, const struct results *results) {
  fputs("\n## How this was measured\n\n", out);
  print_setting(out, results);
  if (results->replay_count)
    fprintf(out, "- One run, with a launch of %s of its kernels replayed: ",
            figure_count((double)results->replay_count).text);
  else
    fputs("- One run, with no replay: ", out);
  fprintf(out, "%s launches and %s counter samples. The collector held the program for %s.\n",
          figure_count((double)results->launches).text,
          figure_count((double)results->sample_count).text,
          figure_time((double)results->paused_ns).text);
  if (results->kernel_ns) {
    fputs("- Of kernel time, ", out);
    if (results->replay_count)
      fprintf(out, "%s has an exact verdict, ", figure_percent(results->exact_share).text);
    fprintf(out, "%s has a sampled verdict and %s has stalls.\n",
            figure_percent(results->sampled_share - results->exact_share).text,
            figure_percent(results->stalls_share).text);
  }
  if (results->launches)
    fprintf(
        out,
        "- Tracing adds about %s to a launch on the host and %s on the GPU, which is an estimated "
        "%s of the %s. The times above include that, and the predicted gains leave it out.\n",
        figure_time(TRACED_CALL_NS).text, figure_time(TRACED_GAP_NS).text,
        figure_percent(results->tracing_ns / own_ns(&results->job[results->headline])).text,
        results->steady.steps ? "steady state" : "whole");
  for (size_t i = 0; i < MIN(results->notes.count, MAX_NOTES); i++) {
    fputs("- **Note:** ", out);
    markup_text(out, results->notes.items[i], SENTENCE_BYTES);
    fputc('\n', out);
  }
  if (results->notes.count > MAX_NOTES)
    fprintf(out, "- %zu more notes are in the JSON.\n", results->notes.count - MAX_NOTES);
}

static bool render(const struct results *results, size_t top, char **text, size_t *size) {
  FILE *out = open_memstream(text, size);
  if (!out) return false;
  print_answer(out, results);
  time_tables_print(out, results);
  bool rendered = kernel_table_print(out, results, top);
  print_method(out, results);
  return !fclose(out) && rendered;
}

bool markdown_report(FILE *out, const struct results *results, size_t top) {
  // A row and its detail take more than 300 bytes.
  for (top = MIN(top, GITHUB_LIMIT / 300);; top = top * 9 / 10) {
    char *text = NULL;
    size_t size;
    bool rendered = render(results, top, &text, &size),
         done = rendered && (size < GITHUB_LIMIT || !top);
    if (done) fputs(text, out);
    free(text);
    if (done || !rendered) return rendered;
  }
}
