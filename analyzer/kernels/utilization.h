// How much of the GPU a kernel uses: throughput, serial fraction, achieved occupancy and roofline.
#ifndef ANALYZER_KERNELS_UTILIZATION_H
#define ANALYZER_KERNELS_UTILIZATION_H

#include "analyzer/model/results.h"

// Needs the kernel judged.
void utilization_describe(struct kernel *kernel, const struct gpu *device);

#endif
