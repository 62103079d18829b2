// The rules that detect a kernel's performance issues. kernel_rules.c lists them in order.
#ifndef ANALYZER_ADVICE_RULES_RULES_H
#define ANALYZER_ADVICE_RULES_RULES_H

#include "analyzer/advice/rules/kernel_model.h"

// A rule writes its evidence with model_print, and returns the share of the time that would remain
// after its change. It returns 1 or NaN if it does not apply.
typedef double rule(struct kernel_model *model);

// These find work that leaves SMs, warp slots or lanes unused.
rule rule_small_grid, rule_last_wave, rule_stragglers, rule_occupancy, rule_partial_warps,
    rule_divergence;
// These find inefficient memory access.
rule rule_bank_conflicts, rule_uncoalesced;
// These find other causes of stalls.
rule rule_page_faults, rule_atomics, rule_spills, rule_barrier_waits, rule_latency;
// These are for kernels that already run at a roof.
rule rule_tensor_cores, rule_double_precision, rule_cache_roof, rule_bandwidth_roof,
    rule_compute_roof;

#endif
