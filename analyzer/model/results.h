// All that the analysis finds, as plain structs which the reports render and do not judge.
// Each member is made by one pass, from const inputs, and never changes afterwards.
// Shares are 0 to 1. A value that is not known is NaN in a double, and UNKNOWN in an integer.
#ifndef ANALYZER_MODEL_RESULTS_H
#define ANALYZER_MODEL_RESULTS_H

#include "analyzer/model/findings.h"
#include "analyzer/model/operators.h"
#include "analyzer/model/ranks.h"
#include "analyzer/model/series.h"
#include "analyzer/model/time.h"

struct results {
  const struct tables *tables;
  const struct run *run;
  const char *range; // the NVTX range that --range restricts everything to, or nullptr
  struct catalog catalog;
  struct capture capture;
  struct phase_plan plan;
  struct time_breakdown time;
  struct range_list ranges;
  struct copy_list copies;
  struct site_list sites;
  struct operator_results operators;
  struct balance balance;
  struct launch_stats *launch_stats; // by configuration id
  struct run_series series;          // only for a diff
  struct run_totals totals;
  struct sampling_summary sampling;
  struct kernel_list kernels;
  struct kernel_groups rows; // of the report's table of kernels
  struct notes notes;
  struct findings findings;
};

static inline const struct interval *primary_interval(const struct results *results) {
  return &results->time.job[results->time.primary];
}

static inline const struct device *device_of(const struct results *results, int64_t id) {
  return results->catalog.gpus.items[id].device;
}

#endif
