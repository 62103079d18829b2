// Catalog, measure, judge.
#include "analyzer/analyze.h"

#include "analyzer/kernels/budget.h"
#include "analyzer/kernels/utilization.h"
#include "analyzer/model/catalog.h"
#include "analyzer/model/notes.h"
#include "analyzer/timeline/capture_windows.h"
#include "analyzer/timeline/phases.h"
#include "analyzer/timeline/scan.h"
#include "analyzer/timeline/selection.h"

#include <math.h>
#include <stdlib.h>

static int compare_kernels(const void *left, const void *right) {
  const struct kernel *a = left, *b = right;
  return COMPARE(b->config->total_ns, a->config->total_ns) ?: COMPARE(a->config, b->config);
}

static void judge(struct results *results) {
  int64_t sampled_ns = 0, exact_ns = 0, stalls_ns = 0;
  for (size_t i = 0; i < results->kernels.count; i++) {
    struct kernel *kernel = &results->kernels.items[i];
    int64_t total_ns = kernel->config->total_ns;
    const struct device_result *device = &results->devices.items[kernel->config->device];
    budget_judge(kernel, device->device);
    usage_describe(kernel, device);
    results->budget_ns[kernel->verdict.budget] += total_ns;
    if (kernel->verdict.budget == BUDGET_UNDERFILLED)
      results->traced_underfilled_ns += kernel->traced_ns;
    if (kernel->verdict.basis != BASIS_ESTIMATED && kernel->verdict.budget) sampled_ns += total_ns;
    if (kernel->verdict.basis == BASIS_EXACT) exact_ns += total_ns;
    if (kernel->stalls->shares.count) stalls_ns += total_ns;
  }
  // Communication is known by name, so it needs no samples.
  int64_t judged_ns = results->kernel_ns - results->budget_ns[BUDGET_COMMUNICATION];
  results->sampled_share = judged_ns ? (double)sampled_ns / (double)judged_ns : NAN;
  results->exact_share = judged_ns ? (double)exact_ns / (double)judged_ns : NAN;
  results->stalls_share = results->kernel_ns ? (double)stalls_ns / (double)results->kernel_ns : NAN;
  array_sort(results->kernels.items, results->kernels.count, sizeof(struct kernel),
             compare_kernels);
}

static void free_kernel(struct kernel *kernel) {
  if (kernel->replay) free(kernel->replay->stalls.shares.items);
  free(kernel->replay);
  free(kernel->replay_command);
}

static void drop_outside_range(struct results *results) {
  size_t kept = 0;
  for (size_t id = 0; id < results->tables->of[TABLE_CONFIGS].count; id++)
    if (results->configs[id].launches)
      results->kernels.items[kept++] = results->kernels.items[id];
    else
      free_kernel(&results->kernels.items[id]);
  results->kernels.count = kept;
}

static bool select_kernels(struct results *results, const regex_t *only, struct error *error) {
  size_t kept = 0;
  for (size_t i = 0; i < results->kernels.count; i++)
    if (!regexec(only, results->kernels.items[i].function->name, 0, NULL, 0))
      results->kernels.items[kept++] = results->kernels.items[i];
    else
      free_kernel(&results->kernels.items[i]);
  results->kernels.count = kept;
  results->filtered = true;
  return kept || FAIL(error, "no kernel's name matches --kernel");
}

static bool number_kernels(struct results *results) {
  size_t configs = results->tables->of[TABLE_CONFIGS].count;
  if (!(results->kernel_ids = calloc(configs + 1, sizeof *results->kernel_ids))) return false;
  for (size_t id = 0; id < configs; id++) results->kernel_ids[id] = UNKNOWN;
  for (size_t i = 0; i < results->kernels.count; i++)
    results->kernel_ids[results->kernels.items[i].config - results->configs] = (int64_t)i;
  return true;
}

bool analyze(struct reader *reader, const char *range, const regex_t *only, struct results *results,
             struct error *error) {
  const struct tables *tables = reader_tables(reader);
  *results =
      (struct results){.tables = tables, .run = tables_row(tables, TABLE_RUN, 0), .range = range};
  if (tables->of[TABLE_DEVICES].count > MAX_TRACE_DEVICES)
    return FAIL(error, "it has %zu devices, and the limit is %d", tables->of[TABLE_DEVICES].count,
                MAX_TRACE_DEVICES);
  if (!catalog_build(results) || !traced_build(results)) return FAIL_MEMORY(error);
  if ((range && !restrict_totals(reader, results, error)) || !steady_find(reader, results, error) ||
      !measure(reader, results, error))
    return false;
  if (range) drop_outside_range(results);
  judge(results);
  if (!notes_make(results)) return FAIL_MEMORY(error);
  return (!only || select_kernels(results, only, error)) &&
         (number_kernels(results) || FAIL_MEMORY(error));
}

void analyze_free(struct results *results) {
  for (size_t i = 0; i < results->functions.count; i++) {
    free(results->functions.items[i].name);
    free(results->functions.items[i].short_name);
    free(results->functions.items[i].stem);
    free(results->functions.items[i].stalls.shares.items);
    free(results->functions.items[i].lines.items);
  }
  for (size_t i = 0; i < results->kernels.count; i++) free_kernel(&results->kernels.items[i]);
  for (size_t i = 0; i < results->findings.count; i++) free(results->findings.items[i].text);
  for (size_t i = 0; i < results->notes.count; i++) free(results->notes.items[i]);
  free(results->traced.stretches.items);
  free(results->configs);
  free(results->function_ids);
  free(results->kernel_ids);
  free(results->ranges.items);
  free(results->balance.ranks.items);
  free(results->devices.items);
  free(results->functions.items);
  free(results->kernels.items);
  free(results->copies.items);
  free(results->findings.items);
  free(results->notes.items);
}
