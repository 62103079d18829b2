// The passes, in order. Each takes const inputs and makes its own part of the results.
#include "analyzer/analyze.h"

#include "analyzer/advice/findings.h"
#include "analyzer/advice/notes.h"
#include "analyzer/kernels/catalog.h"
#include "analyzer/kernels/groups.h"
#include "analyzer/kernels/kernel_list.h"
#include "analyzer/timeline/capture_windows.h"
#include "analyzer/timeline/phases.h"
#include "analyzer/timeline/scan.h"
#include "analyzer/timeline/selection.h"

#include <stdlib.h>

static bool find_steps(const struct timeline *timeline, struct steady_state *steady,
                       struct error *error) {
  struct launch_totals *selected = NULL;
  bool found =
      selection_count(timeline, &selected, error) && steady_find(timeline, selected, steady, error);
  free(selected);
  return found;
}

static bool measure_and_judge(const struct timeline *timeline, const regex_t *only,
                              struct results *results, struct error *error) {
  struct measurements measured = {0};
  struct config_rates *rates = NULL;
  bool done =
      scan_measure(timeline, &measured, error) &&
      ((rates = attribute_samples(timeline->catalog, &measured.samples, &measured.launches)) ||
       FAIL_MEMORY(error)) &&
      kernel_list_build(timeline, measured.launches.selected, rates, only, &results->kernels,
                        error);
  results->time = measured.time;
  results->ranges = measured.ranges;
  results->copies = measured.copies;
  results->balance = measured.balance;
  results->launch_stats = measured.launches.selected;
  results->totals = measured.totals;
  results->sampling = measured.samples.summary;
  free(rates);
  free(measured.launches.others);
  pm_samples_free(&measured.samples);
  return done;
}

bool analyze(struct reader *reader, struct analysis_options options, struct results *results,
             struct error *error) {
  const struct tables *tables = reader_tables(reader);
  *results = (struct results){tables, tables_row(tables, TABLE_RUN, 0), options.range};
  if (tables->of[TABLE_DEVICES].count > MAX_TRACE_DEVICES)
    return FAIL(error, "it has %zu devices, and the limit is %d", tables->of[TABLE_DEVICES].count,
                MAX_TRACE_DEVICES);
  if (!catalog_build(tables, &results->catalog) || !capture_build(tables, &results->capture))
    return FAIL_MEMORY(error);
  const struct timeline timeline = timeline_of(reader, results);
  return find_steps(&timeline, &results->steady, error) &&
         measure_and_judge(&timeline, options.only, results, error) &&
         ((groups_build_rows(&results->kernels, &results->rows) &&
           notes_make(results, &results->notes)) ||
          FAIL_MEMORY(error)) &&
         (!options.with_findings || findings_make(&timeline, results, &results->findings, error));
}

void analyze_free(struct results *results) {
  findings_free(&results->findings);
  notes_free(&results->notes);
  groups_free(&results->rows);
  kernel_list_free(&results->kernels);
  free(results->launch_stats);
  free(results->balance.ranks.items);
  free(results->copies.items);
  free(results->ranges.items);
  free(results->time.devices);
  free(results->capture.windows.items);
  catalog_free(&results->catalog);
}
