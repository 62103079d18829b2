// From a trace to results.
#ifndef ANALYZER_ANALYZE_H
#define ANALYZER_ANALYZE_H

#include "analyzer/phases/roles.h"
#include "analyzer/timeline/step_series.h"

#include <regex.h>

struct analysis_options {
  const char *range; // restricts everything to the NVTX ranges of this name; or nullptr
  const regex_t
      *only; // lists just the kernels whose name matches, while totals stay whole; or nullptr
  bool with_findings;
};

// The results point into the reader, and need analyze_free even after a failure.
bool analyze(struct reader *reader, struct analysis_options options, struct results *results,
             struct error *error);
void analyze_free(struct results *results);

// A diff decides the phases of its two runs together, so it analyses each in two halves.
// The first half makes the catalog and finds the steps. The caller frees the segmentation.
bool analyze_steps(struct reader *reader, const char *range, struct results *results,
                   struct segmentation *segmentation, struct roles *roles, struct error *error);
// The second half needs the results' plan. With `numbers`, it gathers the series too.
bool analyze_rest(struct reader *reader, struct analysis_options options,
                  const struct function_numbers *numbers, struct results *results,
                  struct error *error);

#endif
