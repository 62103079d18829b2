// Adds a proposal, and the change that simulates it.
#include "analyzer/advice/proposal.h"

#include <stdlib.h>

struct change *advice_propose(struct advice *advice, const struct results *results,
                              struct proposal proposal, bool changes_kernels) {
  struct change *change = &advice->simulation.changes[advice->simulation.count];
  proposal.finding.change = advice->simulation.count;
  advice->proposals[advice->simulation.count++] = proposal;
  if (changes_kernels)
    change->saved = calloc(results->catalog.configs.count + 1, sizeof *change->saved);
  return !changes_kernels || change->saved ? change : nullptr;
}

bool advice_blames_syncs(const struct advice *advice, const struct proposal *proposal) {
  for (size_t i = FIRST_CHANGE; i < advice->simulation.count; i++)
    if (advice->simulation.changes[i].frees == 1U << HOST_SYNC)
      return advice->simulation.host[HOST_SYNC].count >= OFTEN &&
             1 - 1 / advice->proposals[i].finding.speedup >=
                 MOST_OF_THE_GAIN * (1 - 1 / proposal->finding.speedup);
  return false;
}

double advice_saved_by_model(const struct advice *advice, int64_t config_id) {
  double most = 0;
  for (size_t i = FIRST_CHANGE; i < advice->simulation.count; i++)
    if (advice->proposals[i].is_of_model)
      most = fmax(most, advice->simulation.changes[i].saved[config_id]);
  return most;
}

double primary_share_in(const struct results *results, enum part part) {
  const int64_t *parts_ns = primary_interval(results)->parts_ns;
  return primary_share_of(results,
                          (double)(part == PART_COUNT ? idle_ns(parts_ns) : parts_ns[part]));
}
