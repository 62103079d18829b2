// Adds a proposal, and the change that simulates it.
#include "analyzer/advice/proposal.h"

#include <stdlib.h>

struct change *advice_propose(struct advice *advice, const struct results *results,
                              struct proposal proposal, bool changes_kernels) {
  struct change *change = &advice->simulation.changes[advice->simulation.count];
  advice->proposals[advice->simulation.count++] = proposal;
  if (changes_kernels)
    change->saved = calloc(results->catalog.configs.count + 1, sizeof *change->saved);
  return !changes_kernels || change->saved ? change : nullptr;
}
