// Proposes to take the host's own work out of the GPU's way, by its cause where that is known.
#ifndef ANALYZER_ADVICE_HOST_RULES_H
#define ANALYZER_ADVICE_HOST_RULES_H

#include "analyzer/advice/proposal.h"

// Returns false when memory runs out.
bool host_rules_propose(struct advice *advice, const struct results *results);

#endif
