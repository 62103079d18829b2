// Compares two runs.
#ifndef ANALYZER_COMPARE_COMPARE_H
#define ANALYZER_COMPARE_COMPARE_H

#include "analyzer/model/comparison.h"
#include "schema/reader.h"

struct compare_input {
  struct reader *readers[SIDE_COUNT];
  const char *names[SIDE_COUNT]; // for errors
  const char *range;             // the argument of --range, or nullptr
  double limit;                  // the gate's, or NaN for none
};

// Analyses both traces, and compares them. The results must start as all zeroes, and the comparison
// points into them. Both need freeing even after a failure.
bool compare(const struct compare_input *input, struct results *results[SIDE_COUNT],
             struct comparison *comparison, struct error *error);
void compare_free(struct comparison *comparison);

#endif
