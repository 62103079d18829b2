// Proposes changes to single kernels, from their rules.
#ifndef ANALYZER_ADVICE_KERNEL_FINDINGS_H
#define ANALYZER_ADVICE_KERNEL_FINDINGS_H

#include "analyzer/advice/proposal.h"

// Call this last, as it takes all the room for changes that is left.
// Returns false when memory runs out.
bool kernel_findings_propose(struct advice *advice, const struct results *results);

#endif
