// The passes, in order. Each takes const inputs and makes its own part of the results.
#include "analyzer/analyze.h"

#include "analyzer/advice/findings.h"
#include "analyzer/advice/notes.h"
#include "analyzer/kernels/catalog.h"
#include "analyzer/kernels/groups.h"
#include "analyzer/kernels/kernel_list.h"
#include "analyzer/operators/operator_models.h"
#include "analyzer/operators/operator_totals.h"
#include "analyzer/phases/find_steps.h"
#include "analyzer/phases/plan.h"
#include "analyzer/sites/site_list.h"
#include "analyzer/timeline/capture_windows.h"
#include "analyzer/timeline/scan.h"
#include "analyzer/timeline/selection.h"

#include <stdlib.h>

bool analyze_steps(struct reader *reader, const char *range, struct results *results,
                   struct segmentation *segmentation, struct roles *roles, struct error *error) {
  const struct tables *tables = reader_tables(reader);
  *results = (struct results){tables, tables_row(tables, TABLE_RUN, 0), range};
  *segmentation = (struct segmentation){};
  if (tables->of[TABLE_DEVICES].count > MAX_TRACE_DEVICES)
    return FAIL(error, "it has %zu devices, and the limit is %d", tables->of[TABLE_DEVICES].count,
                MAX_TRACE_DEVICES);
  if (!catalog_build(tables, &results->catalog) || !capture_build(tables, &results->capture))
    return FAIL_MEMORY(error);
  const struct timeline timeline = timeline_of(reader, results);
  struct launch_totals *selected = nullptr;
  bool found = selection_count(&timeline, &selected, error) &&
               find_steps(&timeline, selected, segmentation, error);
  free(selected);
  if (found) roles_choose(segmentation, roles);
  return found;
}

static bool measure_and_judge(const struct timeline *timeline,
                              const struct function_numbers *numbers, const regex_t *only,
                              struct results *results, struct error *error) {
  struct measurements measured = {};
  bool done = scan_measure(timeline, numbers, &measured, error);
  results->time = measured.time;
  results->ranges = measured.ranges;
  results->copies = measured.copies;
  results->sites = measured.sites;
  results->balance = measured.balance;
  results->launch_stats = measured.launches.selected;
  results->totals = measured.totals;
  results->series = measured.series;
  results->sampling = measured.samples.summary;
  struct config_rates *rates = nullptr;
  done = done &&
         (((rates = attribute_samples(timeline->catalog, &measured.samples, &measured.launches)) &&
           operator_models_build(results, &results->operators)) ||
          FAIL_MEMORY(error)) &&
         kernel_list_build(timeline, results->launch_stats, rates, &results->operators, only,
                           &results->kernels, error) &&
         (operator_totals_add_up(results, &results->operators) || FAIL_MEMORY(error));
  free(rates);
  free(measured.launches.others);
  pm_samples_free(&measured.samples);
  return done;
}

bool analyze_rest(struct reader *reader, struct analysis_options options,
                  const struct function_numbers *numbers, struct results *results,
                  struct error *error) {
  const struct timeline timeline = timeline_of(reader, results);
  return measure_and_judge(&timeline, numbers, options.only, results, error) &&
         ((groups_build_rows(&results->kernels, results->plan.phase_count, &results->rows) &&
           notes_make(results, &results->notes)) ||
          FAIL_MEMORY(error)) &&
         (!options.with_findings || findings_make(&timeline, results, &results->findings, error));
}

bool analyze(struct reader *reader, struct analysis_options options, struct results *results,
             struct error *error) {
  struct segmentation segmentation;
  struct roles roles;
  bool planned = analyze_steps(reader, options.range, results, &segmentation, &roles, error) &&
                 (plan_make(&results->catalog, &segmentation, &roles, INT64_MAX, &results->plan) ||
                  FAIL_MEMORY(error));
  segmentation_free(&segmentation);
  return planned && analyze_rest(reader, options, nullptr, results, error);
}

void analyze_free(struct results *results) {
  findings_free(&results->findings);
  notes_free(&results->notes);
  groups_free(&results->rows);
  kernel_list_free(&results->kernels);
  free(results->launch_stats);
  free(results->balance.ranks.items);
  operator_models_free(&results->operators);
  site_list_free(&results->sites);
  free(results->copies.items);
  free(results->ranges.items);
  free(results->series.functions);
  free(results->time.gaps.items);
  free(results->time.segments);
  free(results->time.devices);
  plan_free(&results->plan);
  free(results->capture.windows.items);
  catalog_free(&results->catalog);
}
