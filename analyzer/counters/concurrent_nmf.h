// Refines the rates of concurrent kernels by non-negative matrix factorisation (NMF).
#ifndef ANALYZER_COUNTERS_CONCURRENT_NMF_H
#define ANALYZER_COUNTERS_CONCURRENT_NMF_H

#include "analyzer/counters/unmix_internal.h"

// The mixture must already hold the least-squares fit. This changes only concurrent sources: their
// rates for the counters that count work, and their progress in each sample. Returns false when
// memory runs out.
bool concurrent_nmf_refine(struct mixture *mixture);

#endif
