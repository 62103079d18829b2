// From a trace to results: all but the findings, which findings_make adds.
#ifndef ANALYZER_ANALYZE_H
#define ANALYZER_ANALYZE_H

#include "analyzer/model/results.h"
#include "schema/reader.h"

#include <regex.h>

// With `range`, all is restricted to the NVTX ranges of that name and what was launched in them.
// With `only`, just the kernels whose name matches are listed; totals stay whole.
// The results point into the reader, and need analyze_free even after a failure.
bool analyze(struct reader *reader, const char *range, const regex_t *only, struct results *results,
             struct error *error);
void analyze_free(struct results *results);

#endif
