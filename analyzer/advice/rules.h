// The faults that a kernel can have. Each rule says its evidence, and returns the share of the time
// that would be left after the change: 1 or NaN if it does not apply.
#ifndef ANALYZER_ADVICE_RULES_H
#define ANALYZER_ADVICE_RULES_H

#include "analyzer/advice/kernel_model.h"

typedef double rule(struct kernel_model *model);

// Work that leaves SMs, warp slots or lanes empty.
rule rule_small_grid, rule_last_wave, rule_stragglers, rule_occupancy, rule_partial_warps,
    rule_divergence;
// Ways to use memory badly, and other waits.
rule rule_page_faults, rule_atomics, rule_spills, rule_bank_conflicts, rule_uncoalesced,
    rule_barrier_waits, rule_latency;
// Kernels at a roof.
rule rule_tensor_cores, rule_double_precision, rule_bandwidth_roof, rule_compute_roof;

#endif
