// Rules about a whole model. Each predicts what one change in the framework saves each kernel.
#ifndef ANALYZER_ADVICE_MODELS_MODEL_RULES_H
#define ANALYZER_ADVICE_MODELS_MODEL_RULES_H

#include "analyzer/advice/proposal.h"

// Sets the time that each of the results' kernel parts would save, where it is not 0. It may change
// the proposal's finding, and its members that are for the writer. Returns false when memory runs
// out.
typedef bool model_rule(const struct results *results, double *saved_ns, struct proposal *proposal);

model_rule rule_lower_precision, rule_unfused_attention, rule_chains, rule_unfused_optimizer,
    rule_layout, rule_alignment;
proposal_writer write_lower_precision, write_unfused_attention, write_chains,
    write_unfused_optimizer, write_layout, write_alignment;

// Returns the time that a part's launches would take if each did this work at tuned rates. The pipe
// is one of the tensor cores', of whose peak it reaches `reachable`. NaN if a peak is not known.
double tuned_ns(const struct results *results, const struct kernel_part *part, enum precision pipe,
                double reachable, double flops, double bytes);

#endif
