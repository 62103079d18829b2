// Works out how much of the GPU a kernel uses: its throughput, serial fraction, achieved occupancy
// and roofline.
#ifndef ANALYZER_KERNELS_UTILIZATION_H
#define ANALYZER_KERNELS_UTILIZATION_H

#include "analyzer/model/kernel.h"

// Fills in those figures, along with the coverage and uncertainty of the kernel and its clusters.
// budget_judge must have run on the kernel first.
void utilization_describe(struct kernel *kernel, const struct gpu *device);

#endif
