// The peak rates of a GPU, from what the driver reports and from its product's data sheet.
#ifndef ANALYZER_CHIPS_PEAKS_H
#define ANALYZER_CHIPS_PEAKS_H

#include "analyzer/model/catalog.h"

// A peak that is not known, or that of a pipe which the GPU lacks, is NaN.
struct gpu peaks_of(const struct device *device);
// Returns the GFLOP/s of an ordinary pipe at this clock. A multiply-add counts as two operations.
double peaks_of_pipe(const struct device *device, enum precision precision, double clock_ghz);

#endif
