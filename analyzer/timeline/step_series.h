// Gathers, for a diff, what each function does in each step.
#ifndef ANALYZER_TIMELINE_STEP_SERIES_H
#define ANALYZER_TIMELINE_STEP_SERIES_H

#include "analyzer/model/series.h"
#include "analyzer/timeline/events.h"

// Gives each function of a run the number that it shares with its match in the other run.
struct function_numbers {
  const size_t *of_function;
  size_t count;
};

struct series_tally;

// Returns nullptr when memory runs out.
struct series_tally *series_tally_new(const struct timeline *timeline,
                                      struct function_numbers numbers);
void series_tally_free(struct series_tally *tally);

void series_tally_add(struct series_tally *tally, const struct event *kernel);
// `stats` are by configuration id. The caller frees the functions of the result.
struct run_series series_tally_finish(struct series_tally *tally, const struct launch_stats *stats);

#endif
