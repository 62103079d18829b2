// Each run's step is the shortest that it repeats. So thirty sweeps in one graph are one step,
// where launched one by one they were thirty; and doing everything twice is two steps, and not a
// slow one.
#include "analyzer/compare/steps.h"

#include <string.h>

#define MOST_OF_THE_WORK 0.90
#define LIKE_RATIO 0.10
enum { FEWEST_RANGES = 5, RANGES_TRIED = 32 };

// How many of its steps one such range holds, or 0 if it is no whole number.
static double steps_in(const struct range_total *range, const struct results *results) {
  if (range->count < FEWEST_RANGES ||
      range->kernel_ns < MOST_OF_THE_WORK * (double)results->totals.traced.total_ns)
    return 0;
  double steady_ns = 0;
  for (size_t i = 0; i < results->kernels.count; i++)
    steady_ns += (double)results->kernels.items[i].stats->primary.total_ns;
  double steps = (double)results->steady.steps * range->kernel_ns / steady_ns /
                 (double)range->count * (double)MAX(results->balance.ranks.count, 1);
  return fabs(steps / round(steps) - 1) <= 2 * LIKE_RATIO ? round(steps) : 0;
}

// A program that marks its steps knows best. The most frequent such range is taken.
static bool by_ranges(struct comparison *comparison) {
  const struct results *base = comparison->sides[BASE].results,
                       *new = comparison->sides[NEW].results;
  double best[SIDE_COUNT] = {INFINITY};
  for (size_t i = 0; i < MIN(base->ranges.count, RANGES_TRIED); i++)
    for (size_t k = 0; k < MIN(new->ranges.count, RANGES_TRIED); k++) {
      if (strcmp(base->ranges.items[i].name, new->ranges.items[k].name) != 0) continue;
      double in_base = steps_in(&base->ranges.items[i], base),
             in_new = steps_in(&new->ranges.items[k], new);
      if (in_base > 0 && in_new > 0 && in_base < best[BASE])
        best[BASE] = in_base, best[NEW] = in_new;
    }
  for (enum side side = 0; best[NEW] > 0 && side < SIDE_COUNT; side++)
    comparison->sides[side].steps /= best[side];
  return best[NEW] > 0;
}

// How often the other side's step repeats this side's whole step, or 0 if it does not.
static double repeats_of(const struct comparison *comparison, enum side side) {
  double least = INFINITY, most = 0;
  for (size_t i = 0; i < comparison->functions.count; i++) {
    const double *launches = comparison->functions.items[i].launches;
    double here = launches[side] / comparison->sides[side].steps,
           there = launches[!side] / comparison->sides[!side].steps;
    if (here >= 1 - LIKE_RATIO) least = fmin(least, there / here), most = fmax(most, there / here);
  }
  return most <= (1 + LIKE_RATIO) * least && least >= 2 - LIKE_RATIO ? round((least + most) / 2)
                                                                     : 0;
}

static double marked_steps(const struct results *results) {
  for (size_t i = 0; !results->range && i < results->ranges.count; i++)
    if (!strcmp(results->ranges.items[i].name, STEP_RANGE))
      return (double)results->ranges.items[i].count / (double)MAX(results->balance.ranks.count, 1);
  return 0;
}

// PyTorch's profiler often records too few steps for a steady state, but it records whole ones.
void steps_choose(struct comparison *comparison) {
  struct run_side *base = &comparison->sides[BASE], *new = &comparison->sides[NEW];
  comparison->interval = base->results->steady.steps && new->results->steady.steps ? INTERVAL_STEADY
                         : marked_steps(base->results) > 0 && marked_steps(new->results) > 0
                             ? INTERVAL_PROCESS
                             : INTERVAL_GPU;
  for (struct run_side *side = base; side <= new; side++)
    side->steps = comparison->interval == INTERVAL_STEADY ? (double)side->results->steady.steps
                  : is_per_step(comparison)               ? marked_steps(side->results)
                                                          : 1;
}

void steps_reconcile(struct comparison *comparison) {
  if (comparison->interval != INTERVAL_STEADY || by_ranges(comparison)) return;
  for (enum side side = 0; side < SIDE_COUNT; side++) {
    double repeats = repeats_of(comparison, side);
    if (!(repeats > 0)) continue;
    comparison->sides[side].steps /= repeats;
    comparison->warnings[comparison->warning_count++] =
        "One run's step repeats the whole of the other's, so equal numbers of launches are "
        "compared. If the longer step does no more useful work, mark each step with an NVTX range.";
    return;
  }
}
