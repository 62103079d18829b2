// Places a kernel under the two roofs: that of its arithmetic pipe, and that of DRAM.
#ifndef ANALYZER_KERNELS_ROOFLINE_H
#define ANALYZER_KERNELS_ROOFLINE_H

#include "analyzer/model/results.h"

// From its replay, or else from `rates`, the means of its samples.
struct roofline roofline_of(const struct kernel *kernel, const double rates[COUNTER_COUNT],
                            const struct gpu *device);

// Operations for each nanosecond, of a pipe other than the tensor cores. NaN for an unknown chip.
double roofline_peak(const struct device *device, enum precision precision, double clock_ghz);

#endif
