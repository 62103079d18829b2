// How each function behaves from step to step. Only a diff needs this.
#ifndef ANALYZER_MODEL_SERIES_H
#define ANALYZER_MODEL_SERIES_H

#include "analyzer/model/phases.h"
#include "analyzer/model/statistics.h"

struct function_series {
  double launches, total_ns;
  double variance; // the sum over its launches of the variance of their durations
  double waits_ns; // the part of its time in which it communicates or overlaps other kernels
  double late_ns;  // the part of its time that lies in late segments
  // The rest has a point for each step in which the function runs.
  struct recurrence recurrence; // of its launches in a step
  struct moments count;         // x: the step's launches of all functions; y: its own
  // In these two, y is the mean duration of its launches, and the weight is their number.
  struct curve_moments by_own_size;  // x: their mean blocks
  struct curve_moments by_step_size; // x: the mean blocks of all the step's launches
};

struct run_series {
  size_t function_count;
  // A row for each phase and then one for the gated one-off work, with an entry for each function.
  struct function_series *functions;
  struct moments step_launches[MAX_PHASES]; // x: the launches in a step
};

static inline const struct function_series *series_row(const struct run_series *series,
                                                       size_t row) {
  return series->functions + row * series->function_count;
}

#endif
