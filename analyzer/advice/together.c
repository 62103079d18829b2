// Gains do not multiply: two changes may save the same time, or one may uncover the other's. So all
// are simulated as one change.
#include "analyzer/advice/together.h"

#include "analyzer/advice/simulate_gpu.h"

#include <stdlib.h>

// Nobody knows how to halve a kernel's work, and moving it to the CPU rules out all other changes.
static bool can_join(const struct finding *finding, const struct change *change) {
  return !finding->at_roof && change->gaps != GAPS_GONE && change->speedup >= WORTH_DOING;
}

static void join(struct change *all, const struct change *change, size_t config_count) {
  all->drops |= change->drops, all->frees |= change->frees;
  all->gaps = all->gaps ?: change->gaps;
  if (!all->copies) all->copies = change->copies, all->gb_per_s = change->gb_per_s;
  for (size_t id = 0; change->saved && id < config_count; id++)
    all->saved[id] = 1 - (1 - all->saved[id]) * (1 - change->saved[id]);
}

bool together_predict(const struct timeline *timeline, const struct results *results,
                      const struct simulation *simulation, struct findings *findings,
                      struct error *error) {
  size_t config_count = results->catalog.configs.count;
  struct simulation joint = {.count = FIRST_CHANGE + 1};
  struct change *all = &joint.changes[FIRST_CHANGE];
  if (!(all->saved = calloc(config_count + 1, sizeof *all->saved))) return FAIL_MEMORY(error);
  struct joint_gain gain = {};
  for (size_t i = 0; i < MIN(findings->count, SHOWN_FINDINGS); i++) {
    const struct finding *finding = &findings->items[i];
    const struct change *change = &simulation->changes[finding->change];
    if (!can_join(finding, change)) continue;
    join(all, change, config_count);
    gain.findings |= 1U << i;
    // Other changes leave the host's work all the more exposed, and not all of it can go.
    gain.up_to |= finding->up_to || change->drops >> HOST_WORK & 1;
    gain.speedup = fmax(gain.speedup, finding->speedup);
  }
  // The limit of a copy engine is found from the tallies.
  joint.is_brief = all->copies != COPIES_HIDDEN;
  bool are_several = __builtin_popcount(gain.findings) > 1,
       done = !are_several || simulate(timeline, results, &joint, error);
  gain.speedup = fmax(gain.speedup, all->speedup);
  if (are_several) findings->together = gain;
  free(all->saved);
  return done;
}
