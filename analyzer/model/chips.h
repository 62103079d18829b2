// What is known of each compute capability, beyond what the driver reports.
#ifndef ANALYZER_MODEL_CHIPS_H
#define ANALYZER_MODEL_CHIPS_H

#include "analyzer/model/results.h"

struct chip {
  int major, minor;
  int64_t blocks_per_sm; // for imported traces, which may lack it
  // Results for each SM and cycle, in FP32, FP64 and FP16. NaN where it is not known.
  double lanes[PRECISION_FIRST_TENSOR];
};

// A capability that is not listed gets a row in which everything is unknown.
const struct chip *chip_of(const struct device *device);

#endif
