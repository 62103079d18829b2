// Proposes fusing consecutive kernels that pass their data to each other through DRAM.
#ifndef ANALYZER_ADVICE_FUSION_H
#define ANALYZER_ADVICE_FUSION_H

#include "analyzer/advice/proposal.h"

// Adds at most one proposal, which covers all such pairs. Returns false when memory runs out.
bool fusion_propose(struct advice *advice, const struct results *results);

#endif
