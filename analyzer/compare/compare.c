// Noise is a floor for the drift between runs, plus what the spread within each run suggests.
// docs/ci.md gives the reason for each figure.
#include "analyzer/compare/compare.h"

#include "analyzer/compare/ci_gate.h"
#include "analyzer/compare/match.h"
#include "analyzer/compare/steps.h"
#include "analyzer/kernels/groups.h"

#include <stdlib.h>

// Shares of a time.
#define GPU_DRIFT 0.02
#define HOST_DRIFT 0.10
#define UNSEEN_HOST_DRIFT 0.25 // where no steps show the spread
#define STANDARD_ERRORS 3.0
#define LAUNCH_DRIFT_NS 50.0
#define LAUNCH_JITTER_NS 300.0

struct tally {
  double drift_ns[SIDE_COUNT], variance[SIDE_COUNT];
};

struct side_matches {
  const struct catalog *catalog;
  const size_t *places; // of each function in the comparison's list
};

static struct group_key place_key(const struct kernel *kernel, const void *context) {
  const struct side_matches *matches = context;
  return (struct group_key){
      (int64_t)matches->places[kernel->function - matches->catalog->functions.items]};
}

static bool add_side(struct comparison *comparison, enum side side, const size_t *places,
                     struct tally *tallies) {
  const struct results *results = comparison->sides[side].results;
  const struct side_matches matches = {&results->catalog, places};
  bool is_steady = comparison->interval == INTERVAL_STEADY;
  struct kernel_groups groups;
  bool built = groups_build(&results->kernels, place_key, &matches, &groups);
  for (size_t i = 0; built && i < groups.groups.count; i++) {
    const struct kernel_group *group = &groups.groups.items[i];
    const struct launch_totals *totals = is_steady ? &group->primary : &group->traced;
    struct function_change *change =
        &comparison->functions.items[place_key(group->heaviest, &matches).major];
    change->time.ns[side] = (double)totals->total_ns;
    change->launches[side] = (double)totals->launches;
  }
  groups_free(&groups);
  for (const struct kernel *kernel = results->kernels.items;
       kernel < results->kernels.items + results->kernels.count; kernel++) {
    struct tally *tally = &tallies[place_key(kernel, &matches).major];
    const struct launch_totals *totals =
        is_steady ? &kernel->stats->primary : &kernel->stats->traced;
    // Kernels that wait for other GPUs, or share this one, depend on the host's timing.
    double waiting = kernel->function->communicates ? 1 : kernel->stats->overlapped;
    tally->drift_ns[side] += (GPU_DRIFT + HOST_DRIFT * waiting) * (double)totals->total_ns +
                             LAUNCH_DRIFT_NS * (double)totals->launches;
    tally->variance[side] +=
        (double)totals->launches * pow(fmax(kernel->stats->spread_ns, LAUNCH_JITTER_NS), 2);
  }
  return built;
}

static double per_unit(const struct run_side *side) {
  return 1 / (side->steps * (double)MAX(side->results->catalog.gpus.count, 1));
}

static void conclude_function(const struct comparison *comparison, struct function_change *change,
                              const struct tally *tally) {
  double variance = 0, drift_ns = INFINITY;
  for (enum side side = 0; side < SIDE_COUNT; side++) {
    double scale = per_unit(&comparison->sides[side]), launches = change->launches[side] * scale;
    // The steady state may hold one launch more or fewer of a function that only some steps launch.
    double edge_ns = is_per_step(comparison) && launches > 0 && launches < 1
                         ? change->time.ns[side] / change->launches[side]
                         : 0;
    drift_ns = fmin(drift_ns, (tally->drift_ns[side] + edge_ns) * scale);
    variance += tally->variance[side] * scale * scale;
    change->time.ns[side] *= scale;
    change->launches[side] = launches;
  }
  change->time.noise_ns = drift_ns + STANDARD_ERRORS * sqrt(variance);
}

static int compare_changes(const void *left, const void *right) {
  const struct function_change *a = left, *b = right;
  return COMPARE(fabs(change_ns(&b->time)), fabs(change_ns(&a->time))) ?: COMPARE((uintptr_t)a->heaviest[BASE], (uintptr_t)b->heaviest[BASE]) ?: COMPARE((uintptr_t)a->heaviest[NEW], (uintptr_t)b->heaviest[NEW]);
}

static void conclude_functions(struct comparison *comparison, const struct tally *tallies) {
  size_t kept = 0;
  for (size_t i = 0; i < comparison->functions.count; i++) {
    struct function_change change = comparison->functions.items[i];
    if (change.launches[BASE] + change.launches[NEW] == 0) continue;
    conclude_function(comparison, &change, &tallies[i]);
    for (enum side side = 0; side < SIDE_COUNT; side++)
      comparison->kernel_time.ns[side] += change.time.ns[side];
    comparison->kernel_time.noise_ns += change.time.noise_ns;
    comparison->functions.items[kept++] = change;
  }
  comparison->functions.count = kept;
  array_sort(comparison->functions.items, kept, sizeof(struct function_change), compare_changes);
}

static void compare_whole(struct comparison *comparison) {
  enum interval_kind kind = comparison->interval;
  double drift_ns = INFINITY, spread_ns = 0;
  for (enum side at = 0; at < SIDE_COUNT; at++) {
    struct run_side *side = &comparison->sides[at];
    const struct interval *interval = &side->results->time.summed[kind];
    for (enum part part = 0; part < PART_COUNT; part++)
      side->parts_ns[part] =
          part == PART_COLLECTOR ? 0 : (double)interval->parts_ns[part] * per_unit(side);
    side->serial_fraction = side->results->time.job[kind].serial_fraction;
    double time_ns = comparison->time.ns[at] = own_ns(interval) * per_unit(side),
           computing_ns = side->parts_ns[PART_KERNELS];
    drift_ns = fmin(drift_ns, GPU_DRIFT * computing_ns +
                                  (kind == INTERVAL_STEADY ? HOST_DRIFT : UNSEEN_HOST_DRIFT) *
                                      (time_ns - computing_ns));
    if (kind == INTERVAL_STEADY)
      spread_ns = sqrt(pow(spread_ns, 2) + pow(side->results->steady.spread * time_ns, 2));
  }
  comparison->time.noise_ns = drift_ns + spread_ns;
  for (size_t i = 0; i < comparison->functions.count; i++) {
    struct function_change *change = &comparison->functions.items[i];
    change->share =
        is_real(&comparison->time) ? change_ns(&change->time) / change_ns(&comparison->time) : NAN;
  }
}

bool compare(const struct results *base, const struct results *new, double limit,
             struct comparison *comparison) {
  *comparison = (struct comparison){{{base}, {new}}};
  steps_choose(comparison);
  size_t *places[] = {calloc(base->catalog.functions.count + 1, sizeof(size_t)),
                      calloc(new->catalog.functions.count + 1, sizeof(size_t))};
  struct tally *tallies =
      calloc(base->catalog.functions.count + new->catalog.functions.count + 1, sizeof *tallies);
  bool matched = places[BASE] && places[NEW] && tallies && match_functions(comparison, places);
  for (enum side side = 0; matched && side < SIDE_COUNT; side++)
    matched = add_side(comparison, side, places[side], tallies);
  if (matched) {
    steps_reconcile(comparison);
    conclude_functions(comparison, tallies);
    compare_whole(comparison);
    gate_judge(comparison, limit);
  }
  free(tallies);
  free(places[BASE]);
  free(places[NEW]);
  return matched;
}

void compare_free(struct comparison *comparison) { free(comparison->functions.items); }
