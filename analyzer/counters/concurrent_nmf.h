// Improves the rates of kernels that run side by side.
#ifndef ANALYZER_COUNTERS_CONCURRENT_NMF_H
#define ANALYZER_COUNTERS_CONCURRENT_NMF_H

#include "analyzer/counters/unmix_internal.h"

// Starts from the least-squares fit. Changes only the concurrent sources' rates of work, and their
// progress in each sample. False when memory runs out.
bool concurrent_nmf_refine(struct mixture *mixture);

#endif
