// The main pass over the events. It feeds each one to every tally that needs it.
#ifndef ANALYZER_TIMELINE_SCAN_H
#define ANALYZER_TIMELINE_SCAN_H

#include "analyzer/counters/samples.h"
#include "analyzer/kernels/totals.h"
#include "analyzer/model/ranks.h"
#include "analyzer/timeline/step_series.h"

struct measurements {
  struct time_breakdown time;
  struct range_list ranges;
  struct copy_list copies;
  struct site_list sites;
  struct balance balance;
  struct launch_measurements launches;
  struct run_totals totals;
  struct run_series series;
  struct pm_samples samples;
};

// The timeline must have its plan. The series are gathered only with `numbers`. `measurements` must
// start as all zeroes, and the caller frees its arrays even after a failure.
bool scan_measure(const struct timeline *timeline, const struct function_numbers *numbers,
                  struct measurements *measurements, struct error *error);

#endif
