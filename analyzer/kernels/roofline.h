// Places a kernel in the roofline model, whose two roofs are the peaks of DRAM and of its
// arithmetic pipe.
#ifndef ANALYZER_KERNELS_ROOFLINE_H
#define ANALYZER_KERNELS_ROOFLINE_H

#include "analyzer/model/kernel.h"

// Uses the kernel's replay if it can, and otherwise `rates`, the means of its PM samples. The
// result's `known` is false if neither is enough. A concurrent kernel gets a roofline only from a
// replay.
struct roofline roofline_of(const struct kernel *kernel, const double rates[COUNTER_COUNT],
                            const struct gpu *device);

#endif
