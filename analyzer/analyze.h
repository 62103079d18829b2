// From a trace to results.
#ifndef ANALYZER_ANALYZE_H
#define ANALYZER_ANALYZE_H

#include "analyzer/model/results.h"
#include "schema/reader.h"

#include <regex.h>

struct analysis_options {
  const char *range; // restricts everything to the NVTX ranges of this name; or NULL
  const regex_t
      *only; // lists just the kernels whose name matches, while totals stay whole; or NULL
  bool with_findings;
};

// The results point into the reader, and need analyze_free even after a failure.
bool analyze(struct reader *reader, struct analysis_options options, struct results *results,
             struct error *error);
void analyze_free(struct results *results);

#endif
