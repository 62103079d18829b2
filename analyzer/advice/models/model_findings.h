// Proposes changes to a whole model, each of which speeds up many kernels.
#ifndef ANALYZER_ADVICE_MODELS_MODEL_FINDINGS_H
#define ANALYZER_ADVICE_MODELS_MODEL_FINDINGS_H

#include "analyzer/advice/proposal.h"

// Returns false when memory runs out.
bool model_findings_propose(struct advice *advice, const struct results *results);

#endif
