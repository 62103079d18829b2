// Everything is added up for the whole of BASE's work, and divided by its steps at the end.
#include "analyzer/compare/totals.h"

#include "analyzer/compare/price.h"

#include <stdlib.h>

// Two ratios of launches that differ by less than this share are the same.
#define SAME_RATIO 0.10

static double gpus_of(const struct results *results) {
  return (double)MAX(results->catalog.gpus.count, 1);
}

static void add_difference(struct difference *sum, const struct difference *more, double factor) {
  for (enum side side = 0; side < SIDE_COUNT; side++) sum->ns[side] += factor * more->ns[side];
  sum->drift_ns += factor * more->drift_ns;
  sum->sampling_ns += factor * more->sampling_ns;
}

static void add_function(struct comparison *comparison, size_t number, struct function_price price,
                         double factor) {
  struct function_change *change = &comparison->functions.items[number];
  for (enum side side = 0; side < SIDE_COUNT; side++) {
    double gpus = gpus_of(comparison->sides[side].results);
    change->launches[side] += factor * price.launches[side] / gpus;
    price.time.ns[side] /= gpus;
    if (side == BASE) price.time.drift_ns /= gpus, price.time.sampling_ns /= gpus;
  }
  add_difference(&change->time, &price.time, factor);
}

// Adds a run's parts so that they come to `total_ns`. The kernels' part is scaled by `for_kernels`,
// and the others share the rest in their measured proportions.
static void add_parts(struct run_side *side, const struct interval *summed, double for_kernels,
                      double total_ns) {
  double measured_ns = (double)summed->parts_ns[PART_KERNELS],
         others_ns = own_ns(summed) - measured_ns,
         kernels_ns = others_ns > 0
                          ? fmin(for_kernels * measured_ns / gpus_of(side->results), total_ns)
                          : total_ns;
  side->parts_ns[PART_KERNELS] += kernels_ns;
  for (enum part part = PART_KERNELS + 1; others_ns > 0 && part < PART_COUNT; part++)
    if (part != PART_COLLECTOR)
      side->parts_ns[part] += (total_ns - kernels_ns) * (double)summed->parts_ns[part] / others_ns;
}

// Returns how often the other run's step repeats the whole of this run's, or 0 if it does not.
// Sets `uneven` if it repeats some functions more often than others.
static double repeats_of(const struct phase_pair *pair, enum side side, bool *uneven) {
  const struct phase_change *phase = pair->phase;
  const struct function_series *own = series_of(pair, side), *other = series_of(pair, !side);
  double least = INFINITY, most = 0;
  for (size_t i = 0; i < pair->results[side]->series.function_count; i++) {
    double here = own[i].launches / phase->steps[side],
           there = other[i].launches / phase->steps[!side];
    if (here >= 1 - SAME_RATIO) least = fmin(least, there / here), most = fmax(most, there / here);
  }
  if (!(most > 0 && least >= 2 - SAME_RATIO)) return 0;
  *uneven = most > (1 + SAME_RATIO) * least;
  return round(*uneven ? least : (least + most) / 2);
}

static double launches_per_step(const struct phase_pair *pair, enum side side) {
  return (double)pair->results[side]->time.phases[pair->phase->places[side]].device_launches /
         pair->phase->steps[side];
}

// Thirty sweeps in one graph are one step, where launched one by one they were thirty. Steps that
// both runs mark are left as they are, since the program knows best.
static void reconcile_steps(struct comparison *comparison, const struct phase_pair *pair,
                            struct phase_change *phase) {
  const struct planned_phase *planned[] = {&pair->results[BASE]->plan.phases[phase->places[BASE]],
                                           &pair->results[NEW]->plan.phases[phase->places[NEW]]};
  if (planned[BASE]->marked && planned[NEW]->marked) return;
  for (enum side side = 0; side < SIDE_COUNT; side++) {
    double repeats = repeats_of(pair, side, &phase->cut_apart);
    // A short loop between other steps may have been taken whole in the other run.
    if (!(repeats > 0) && planned[side]->looped && !planned[!side]->looped &&
        !planned[!side]->marked)
      repeats = launches_per_step(pair, !side) / launches_per_step(pair, side);
    if (!(repeats >= 2 - SAME_RATIO)) continue;
    phase->steps[side] /= repeats;
    add_warning(comparison,
                "One run's step repeats the whole of the other's, so equal numbers of launches are "
                "compared. If the longer step does no more useful work, mark each step with an "
                "NVTX range.");
    return;
  }
}

static bool add_common_phase(struct comparison *comparison, struct phase_change *phase) {
  size_t functions = comparison->functions.count;
  struct phase_pair pair = {{comparison->sides[BASE].results, comparison->sides[NEW].results},
                            phase};
  struct function_price *prices = calloc(functions + 1, sizeof *prices);
  double *values = calloc(functions + 1, sizeof *values);
  bool done = prices && values;
  if (done) {
    reconcile_steps(comparison, &pair, phase);
    pair.unpaired = price_unpaired_share(&pair);
    struct adjustment adjustment = price_functions(&pair, prices, values);
    done = price_step(&pair, adjustment, &phase->step);
    phase->shapes_apart = adjustment.shapes_apart;
    comparison->late_ns += adjustment.late_ns * phase->steps[NEW] / gpus_of(pair.results[NEW]);
    for (size_t i = 0; i < functions; i++)
      add_function(comparison, i, prices[i], phase->steps[BASE]);
    add_difference(&phase->total, &phase->step, phase->steps[BASE]);
    for (enum side side = 0; side < SIDE_COUNT; side++) {
      const struct phase_time *time = &pair.results[side]->time.phases[phase->places[side]];
      double taken_out = side == NEW && time->kernel_ns > 0
                             ? adjustment.kernel_ns * phase->steps[NEW] / time->kernel_ns
                             : 0;
      add_parts(&comparison->sides[side], &time->summed,
                (1 - taken_out) * phase->steps[BASE] / phase->steps[side], phase->total.ns[side]);
    }
    if (fabs(adjustment.kernel_ns) > SAME_RATIO * phase->step.ns[BASE] * gpus_of(pair.results[NEW]))
      add_warning(
          comparison,
          "The runs' steps differ in their shapes, so NEW's times are scaled to BASE's shapes.");
  }
  phase->compared = true;
  free(prices);
  free(values);
  return done;
}

// Returns the share of a phase's time that lies before the other run had ended, going by the steps
// of the main phase.
static double common_share(const struct comparison *comparison, enum side side, int place) {
  const struct results *results = comparison->sides[side].results;
  const struct phase_change *main = &comparison->phases[0];
  double planned = (double)results->plan.phases[main->places[side]].steps,
         common_steps = planned * main->steps[!side] / main->steps[side], main_steps = 0,
         common_ns = 0;
  for (size_t i = 0; i < results->plan.segments.count; i++) {
    const struct segment *segment = &results->plan.segments.items[i];
    if (segment->place == main->places[side]) main_steps += (double)segment->steps;
    // Warm-up may take a step more in one run.
    if (segment->place == place && main_steps <= common_steps + 1)
      common_ns += results->time.segments[i].own_ns;
  }
  return common_ns / fmax(own_ns(&results->time.phases[place].job), 1);
}

// A phase of only one run is work that came or went, unless the other run ended before it was due.
static void add_lone_phase(struct comparison *comparison, struct phase_change *phase) {
  enum side side = phase->places[BASE] == UNKNOWN ? NEW : BASE;
  const struct results *results = comparison->sides[side].results;
  const struct phase_time *time = &results->time.phases[phase->places[side]];
  const double *main_steps = comparison->phases[0].steps;
  double common = common_share(comparison, side, phase->places[side]),
         factor = side == BASE ? 1 : common * fmax(main_steps[BASE] / main_steps[NEW], 1);
  phase->step.ns[side] = own_ns(&time->job) / phase->steps[side];
  if (!(phase->compared = common > 0)) {
    add_warning(comparison,
                "One run has a phase that the other ended too soon to reach. It is left out.");
    return;
  }
  phase->total.ns[side] = factor * own_ns(&time->job);
  add_parts(&comparison->sides[side], &time->summed, factor, phase->total.ns[side]);
  const struct function_series *row = series_row(&results->series, (size_t)phase->places[side]);
  for (size_t i = 0; i < comparison->functions.count; i++) {
    struct function_price price = {};
    price.launches[side] = row[i].launches, price.time.ns[side] = row[i].total_ns;
    add_function(comparison, i, price, factor);
  }
}

// One-off work of a function that the other run never got to is left out. `left_out_ns` gets its
// time.
static void add_one_off_functions(struct comparison *comparison, double left_out_ns[SIDE_COUNT]) {
  for (size_t i = 0; i < comparison->functions.count; i++) {
    struct function_price price = {};
    for (enum side side = 0; side < SIDE_COUNT; side++) {
      const struct results *results = comparison->sides[side].results;
      const struct function_series *series =
          &series_row(&results->series, results->plan.phase_count)[i];
      if (series->late_ns >= series->total_ns && series->late_ns > 0 &&
          !price_occurrences(comparison->sides[!side].results, i)) {
        left_out_ns[side] += series->total_ns;
        continue;
      }
      price.launches[side] = series->launches, price.time.ns[side] = series->total_ns;
      if (side == NEW) continue;
      price.time.drift_ns = price_function_drift_ns(series);
      price.time.sampling_ns = STANDARD_ERRORS * sqrt(2 * series->variance);
    }
    add_function(comparison, i, price, 1);
  }
}

// Beside phases, only the GPU's own part of the one-off work counts. Without them, all time does.
static struct difference add_one_off_work(struct comparison *comparison) {
  double left_out_ns[SIDE_COUNT] = {};
  add_one_off_functions(comparison, left_out_ns);
  comparison->late_ns = left_out_ns[NEW] / gpus_of(comparison->sides[NEW].results);
  struct difference time = {};
  for (enum side at = 0; at < SIDE_COUNT; at++) {
    struct run_side *side = &comparison->sides[at];
    const struct results *results = side->results;
    const struct interval *all = &results->time.summed[INTERVAL_GPU];
    double computing_ns = 0, other_ns = 0;
    if (is_per_step(comparison)) {
      for (size_t i = 0; i < results->plan.segments.count; i++) {
        if (results->plan.segments.items[i].steps || !results->plan.segments.items[i].gated)
          continue;
        computing_ns += results->time.segments[i].computing_ns;
        other_ns += results->plan.segments.items[i].late ? 0 : results->time.segments[i].copying_ns;
      }
      computing_ns = fmax(computing_ns - left_out_ns[at] / gpus_of(results), 0);
      side->parts_ns[PART_KERNELS] += computing_ns, side->parts_ns[PART_COPIES] += other_ns;
    } else {
      computing_ns = (double)all->parts_ns[PART_KERNELS] / gpus_of(results);
      other_ns = own_ns(all) / gpus_of(results) - computing_ns;
      add_parts(side, all, 1, computing_ns + other_ns);
    }
    time.ns[at] = computing_ns + other_ns;
    if (at == BASE) time.drift_ns = GPU_DRIFT * computing_ns + UNSEEN_HOST_DRIFT * other_ns;
  }
  return time;
}

// Where a phase takes turns with others, the host works on one while the GPU runs another. A little
// drift in all of them can then show as idle time in this one alone.
static void allow_for_neighbours(const struct comparison *comparison, struct phase_change *phase) {
  const struct results *base = comparison->sides[BASE].results;
  const struct segment *segments = base->plan.segments.items;
  double neighbours_ns = 0;
  if (phase->places[BASE] == UNKNOWN) return;
  for (size_t i = 0; i + 1 < base->plan.segments.count; i++)
    if (segments[i].place == phase->places[BASE] && segments[i + 1].steps &&
        segments[i + 1].place != segments[i].place)
      neighbours_ns += base->time.segments[i + 1].own_ns / (double)segments[i + 1].steps;
  double more_ns = fmin(GPU_DRIFT * neighbours_ns,
                        (double)idle_ns(base->time.phases[phase->places[BASE]].job.parts_ns));
  phase->total.drift_ns += more_ns;
  phase->step.drift_ns += more_ns / phase->steps[BASE];
}

static void divide(struct difference *difference, double steps) {
  struct difference whole = *difference;
  *difference = (struct difference){};
  add_difference(difference, &whole, 1 / steps);
}

static int compare_changes(const void *left, const void *right) {
  const struct function_change *a = left, *b = right;
  return COMPARE(fabs(change_ns(&b->time)), fabs(change_ns(&a->time))) ?: COMPARE((uintptr_t)a->heaviest[BASE], (uintptr_t)b->heaviest[BASE]) ?: COMPARE((uintptr_t)a->heaviest[NEW], (uintptr_t)b->heaviest[NEW]);
}

static void conclude_functions(struct comparison *comparison, double steps) {
  size_t kept = 0;
  for (size_t i = 0; i < comparison->functions.count; i++) {
    struct function_change change = comparison->functions.items[i];
    if (change.launches[BASE] + change.launches[NEW] == 0) continue;
    divide(&change.time, steps);
    for (enum side side = 0; side < SIDE_COUNT; side++) {
      change.launches[side] /= steps;
      if (change.launches[side] == 0) change.heaviest[side] = nullptr;
    }
    change.share =
        is_real(&comparison->total) ? change_ns(&change.time) / change_ns(&comparison->total) : NAN;
    add_difference(&comparison->kernel_time, &change.time, 1);
    comparison->functions.items[kept++] = change;
  }
  comparison->functions.count = kept;
  array_sort(comparison->functions.items, kept, sizeof(struct function_change), compare_changes);
}

bool totals_compare(struct comparison *comparison) {
  comparison->total = add_one_off_work(comparison);
  double sampling_ns = 0;
  for (struct phase_change *phase = comparison->phases;
       phase < comparison->phases + comparison->phase_count; phase++) {
    if (phase->places[BASE] == UNKNOWN || phase->places[NEW] == UNKNOWN)
      add_lone_phase(comparison, phase);
    else if (!add_common_phase(comparison, phase))
      return false;
    add_difference(&comparison->total, &phase->total, 1);
    sampling_ns = root_sum_square(sampling_ns, phase->total.sampling_ns);
    allow_for_neighbours(comparison, phase);
  }
  comparison->total.sampling_ns = sampling_ns;
  double steps = is_per_step(comparison) ? comparison->phases[0].steps[BASE] : 1;
  divide(&comparison->total, steps);
  comparison->late_ns /= steps;
  for (size_t i = 0; i < comparison->phase_count; i++) divide(&comparison->phases[i].total, steps);
  comparison->time = is_per_step(comparison) ? comparison->phases[0].step : comparison->total;
  for (enum side at = 0; at < SIDE_COUNT; at++) {
    struct run_side *side = &comparison->sides[at];
    side->steps = is_per_step(comparison) ? comparison->phases[0].steps[at] : 1;
    side->serial_fraction =
        side->results->time.job[is_per_step(comparison) ? INTERVAL_PHASES : INTERVAL_GPU]
            .serial_fraction;
    for (enum part part = 0; part < PART_COUNT; part++) side->parts_ns[part] /= steps;
  }
  conclude_functions(comparison, steps);
  return true;
}
