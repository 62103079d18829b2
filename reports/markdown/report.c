// Puts the Markdown report together, with the most important sections first, and prints the last
// one, on how the run was measured.
#include "reports/markdown/report.h"

#include "analyzer/chips/chips.h"
#include "analyzer/model/format.h"
#include "reports/markdown/escape.h"
#include "reports/markdown/fit.h"
#include "reports/markdown/kernel_table.h"
#include "reports/markdown/summary.h"
#include "reports/markdown/time_tables.h"
#include "schema/version.h"

#include <inttypes.h>
#include <math.h>

enum { MAX_NOTES = 20 };

static void print_environment(FILE *out, const struct results *results) {
  const struct run *run = results->run;
  fputs("- Program: ", out);
  markdown_escape_code(out, run->program, LABEL_BYTES, false);
  if (run->arguments && *run->arguments) {
    fputs(" with ", out);
    markdown_escape_code(out, run->arguments, SENTENCE_BYTES, false);
  }
  if (run->exit_status != UNKNOWN) fprintf(out, ", exit status %" PRId64, run->exit_status);
  fputs(".\n", out);
  // Consecutive GPUs of the same model share one line.
  for (size_t i = 0, last; i < results->catalog.gpus.count; i = last + 1) {
    const struct gpu *device = &results->catalog.gpus.items[i];
    for (last = i; last + 1 < results->catalog.gpus.count &&
                   same_model(device->device, results->catalog.gpus.items[last + 1].device);)
      last++;
    if (last > i)
      fprintf(out, "- GPUs %zu to %zu: ", i, last);
    else
      fprintf(out, "- GPU %zu: ", i);
    markdown_escape_text(out, device->device->name ?: "not named", LABEL_BYTES);
    if (device->device->sm_count != UNKNOWN)
      fprintf(out, ", %" PRId64 " SMs", device->device->sm_count);
    if (isfinite(device->peak_dram_gb_per_s))
      fprintf(out, ", DRAM peak %s GB/s", format_count(device->peak_dram_gb_per_s).text);
    fputs(".\n", out);
  }
  if (is_imported(run)) {
    fprintf(out, "- Imported from %s, by",
            has_mode(run, MODE_PYTORCH) ? "PyTorch's profiler" : "Nsight Systems");
  } else {
    fputs("- Versions: gpucollect ", out);
    markdown_escape_text(out, run->collector_version, LABEL_BYTES);
    fputc(',', out);
  }
  fputs(" gpuanalyze " RELEASE_VERSION, out);
  const struct process *first = results->tables->of[TABLE_PROCESSES].count
                                    ? tables_row(results->tables, TABLE_PROCESSES, 0)
                                    : nullptr;
  if (first && first->driver_version != UNKNOWN)
    fprintf(out, ", driver for CUDA %" PRId64 ".%" PRId64, first->driver_version / 1000,
            first->driver_version % 1000 / 10);
  if (first && first->cupti_version != UNKNOWN)
    fprintf(out, ", CUPTI API %" PRId64, first->cupti_version);
  fputs(".\n", out);
}

static void print_coverage(FILE *out, const struct results *results) {
  if (results->catalog.replay_count)
    fprintf(out, "- One run, with a launch of %s of its kernels replayed: ",
            format_count((double)results->catalog.replay_count).text);
  else
    fputs("- One run, with no replay: ", out);
  fprintf(out, "%s launches and %s counter samples. The collector held the program for %s.\n",
          format_count((double)results->totals.traced.launches).text,
          format_count((double)results->sampling.sample_count).text,
          format_duration((double)results->time.paused_ns).text);
  if (results->totals.whole_run.total_ns) {
    fputs("- Of kernel time, ", out);
    if (results->catalog.replay_count)
      fprintf(out, "%s has an exact verdict, ", format_percent(results->kernels.exact_share).text);
    fprintf(out, "%s has a sampled verdict and %s has stalls.\n",
            format_percent(results->kernels.sampled_share - results->kernels.exact_share).text,
            format_percent(results->kernels.stalls_share).text);
  }
  if (!results->totals.whole_run.launches) return;
  const struct chip_measurements *measured =
      chip_of(device_of(results, results->plan.device))->measured;
  if (!measured) {
    fputs("- What tracing adds to a launch has not been measured on this kind of GPU. The times "
          "above "
          "include it, and the predicted gains leave out a guess at it.\n",
          out);
    return;
  }
  fprintf(
      out,
      "- Tracing adds about %s to a launch on the host and %s on the GPU, which is an estimated "
      "%s of the %s. The times above include that, and the predicted gains leave it out.\n",
      format_duration(measured->traced_call_ns).text, format_duration(measured->traced_gap_ns).text,
      format_percent(results->findings.tracing_ns / own_ns(primary_interval(results))).text,
      results->plan.phase_count ? "steps' time" : "whole");
}

static void print_method(FILE *out, const struct results *results) {
  fputs("\n## How this was measured\n\n", out);
  print_environment(out, results);
  if (!is_imported(results->run))
    print_coverage(out, results);
  else if (results->totals.whole_run.launches)
    fprintf(out,
            "- Launches: %s. That profiler slows the host by an amount that is not known, so the "
            "GPU's idle time is overstated, and each gain is a bound.\n",
            format_count((double)results->totals.whole_run.launches).text);
  if (isfinite(results->sites.line_share))
    fprintf(out,
            "- Of kernel time, %s has a line of the host's code and %s has an operator's shapes.\n",
            format_percent(results->sites.line_share).text,
            format_percent(results->sites.shapes_share).text);
  for (size_t i = 0; i < MIN(results->notes.count, MAX_NOTES); i++) {
    fputs("- **Note:** ", out);
    markdown_escape_text(out, results->notes.items[i], SENTENCE_BYTES);
    fputc('\n', out);
  }
  if (results->notes.count > MAX_NOTES)
    fprintf(out, "- %zu more notes are in the JSON.\n", results->notes.count - MAX_NOTES);
}

static void render(FILE *out, void *context, size_t rows) {
  struct page *page = context;
  page->shown = rows;
  summary_print(out, page->results);
  time_tables_print(out, page);
  kernel_table_print(out, page);
  print_method(out, page->results);
}

bool markdown_report(FILE *out, struct page *page) {
  return markdown_fit_print(out, render, page, page->shown);
}
