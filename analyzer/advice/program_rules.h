// Proposes changes to how the host drives the GPU.
#ifndef ANALYZER_ADVICE_PROGRAM_RULES_H
#define ANALYZER_ADVICE_PROGRAM_RULES_H

#include "analyzer/advice/proposal.h"

// Returns false when memory runs out.
bool program_rules_propose(struct advice *advice, const struct results *results);

#endif
