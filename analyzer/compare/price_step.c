// A step's time is taken as a straight line in its launches and its kernel time, plus any pause
// that comes on a fixed schedule, such as a checkpoint. What is left over in BASE is the noise.
#include "analyzer/compare/price.h"

#include <stdlib.h>

// A pause is idle time beyond the usual of at least this share of a step.
#define SMALLEST_PAUSE 0.05
// Warm-up may take this many more steps in one run than in the other.
enum { SCHEDULE_SLACK = 3 };
// Slow spells last for many steps, so the noise is measured between this many batches of them.
enum { BATCHES = 8 };
// The first steps after another phase may wait for it, or may catch up on work queued during it. So
// this many positions in a run of steps are told apart.
enum { POSITIONS = 8 };
// The share of a correction for other shapes that counts as noise, as far as the GPU is idle.
#define UNSURE_CORRECTION 0.25

struct step {
  double steps; // how many this stands for; the other members are per step
  double own_ns, idle_ns, launches, kernel_ns;
  size_t position; // how many steps of its phase come directly before it, up to a limit
  bool pauses;
};

struct steps {
  struct step *items;
  size_t count, capacity;
  struct step usual; // the mean of those that do not pause
  struct recurrence pauses;
  size_t runs; // of consecutive steps
  // By position: the share of the steps that do not pause, and how much longer than usual they
  // take.
  double shares[POSITIONS], longer_ns[POSITIONS];
};

static bool list_steps(const struct phase_pair *pair, enum side side, struct steps *steps) {
  const struct results *results = pair->results[side];
  int place = pair->phase->places[side];
  double unit = pair->phase->steps[side] / (double)results->plan.phases[place].steps;
  for (size_t i = 0, position = 0; i < results->plan.segments.count; i++) {
    const struct segment *segment = &results->plan.segments.items[i];
    if (segment->place != place) {
      position = segment->steps ? 0 : position;
      continue;
    }
    steps->runs += !position;
    const struct segment_time *time = &results->time.segments[i];
    double count = unit * (double)segment->steps;
    if (!ARRAY_PUSH(steps, (struct step){count, time->own_ns / count,
                                         (time->own_ns - time->computing_ns) / count,
                                         (double)time->launches / count, time->kernel_ns / count,
                                         position}))
      return false;
    position = MIN(position + 1, POSITIONS - 1);
  }
  if (!steps->items || steps->count < FEWEST_FOR_SPREAD) return true;
  // Some of the start-up may be left in the first step, and the gate does not count that.
  double most_idle_ns = 0;
  for (size_t i = 1; i < steps->count; i++)
    most_idle_ns = fmax(most_idle_ns, steps->items[i].idle_ns);
  double start_up_ns = fmax(steps->items->idle_ns - most_idle_ns, 0);
  steps->items->own_ns -= start_up_ns, steps->items->idle_ns -= start_up_ns;
  // Likewise, the trace may end before the last step's idle time has.
  double least_idle_ns = INFINITY;
  for (size_t i = 0; i + 1 < steps->count; i++)
    least_idle_ns = fmin(least_idle_ns, steps->items[i].idle_ns);
  struct step *last = &steps->items[steps->count - 1];
  if (last->idle_ns < least_idle_ns)
    last->own_ns += least_idle_ns - last->idle_ns, last->idle_ns = least_idle_ns;
  return true;
}

static struct step mean_of(const struct steps *steps, bool with_pauses) {
  struct step sum = {};
  for (const struct step *step = steps->items; step < steps->items + steps->count; step++) {
    if (step->pauses && !with_pauses) continue;
    sum.steps += step->steps;
    sum.own_ns += step->steps * step->own_ns, sum.idle_ns += step->steps * step->idle_ns;
    sum.launches += step->steps * step->launches, sum.kernel_ns += step->steps * step->kernel_ns;
  }
  return (struct step){sum.steps, sum.own_ns / sum.steps, sum.idle_ns / sum.steps,
                       sum.launches / sum.steps, sum.kernel_ns / sum.steps};
}

static double idle_quantile(const struct steps *steps, double *values, double share) {
  for (size_t i = 0; i < steps->count; i++) values[i] = steps->items[i].idle_ns;
  return quantile(values, steps->count, share);
}

static void mark_pauses(struct steps *steps, double above_ns) {
  steps->pauses = (struct recurrence){};
  for (size_t i = 0; i < steps->count; i++)
    if ((steps->items[i].pauses = steps->items[i].idle_ns > above_ns))
      recurrence_add(&steps->pauses, (int64_t)i, 1);
  steps->usual = mean_of(steps, false);
}

// The last step of a run has no pause after it, so a schedule may lack its final one.
static bool on_schedule(const struct steps *steps) {
  const struct recurrence *pauses = &steps->pauses;
  return !pauses->irregular && pauses->period != 1 && (size_t)pauses->count < steps->count &&
         (pauses->count < 2 ||
          (int64_t)steps->count - pauses->last <= pauses->period + 1 + SCHEDULE_SLACK);
}

static bool same_schedule(const struct steps steps[SIDE_COUNT]) {
  const struct recurrence *base = &steps[BASE].pauses, *new = &steps[NEW].pauses;
  if (!base->count || !on_schedule(&steps[BASE]) || !on_schedule(&steps[NEW])) return false;
  // A run with no pause must have ended before the other's first.
  if (!new->count)
    return steps[NEW].count < steps[BASE].count &&
           (int64_t)steps[NEW].count <= base->first + 1 + SCHEDULE_SLACK;
  if (base->count > 1 && new->count > 1) return base->period == new->period;
  // A run with one pause must have ended before the other's second.
  const struct steps *once = &steps[base->count == 1 ? BASE : NEW];
  int64_t period = MAX(base->period, new->period);
  return llabs(base->first - new->first) <= SCHEDULE_SLACK &&
         (!period || (int64_t)once->count <= once->pauses.first + period + 1 + SCHEDULE_SLACK);
}

// Tries a low threshold, and then one that only the longest pauses pass. Each run's is above its
// own usual idle time. If neither gives a schedule that both runs keep, no step counts as a pause.
static void find_pauses(struct steps steps[SIDE_COUNT], double *values) {
  double usual_ns[SIDE_COUNT], step_ns = mean_of(&steps[BASE], true).own_ns;
  for (enum side side = 0; side < SIDE_COUNT; side++)
    usual_ns[side] = idle_quantile(&steps[side], values, 0.25);
  double longest_ns = idle_quantile(&steps[BASE], values, 1) - usual_ns[BASE];
  const double thresholds_ns[] = {SMALLEST_PAUSE * step_ns, longest_ns / 4, longest_ns / 2,
                                  longest_ns * 3 / 4};
  for (size_t i = 0; i < COUNT_OF(thresholds_ns); i++) {
    for (enum side side = 0; side < SIDE_COUNT; side++)
      mark_pauses(&steps[side], usual_ns[side] + fmax(thresholds_ns[i], thresholds_ns[0]));
    if (same_schedule(steps)) return;
  }
  for (enum side side = 0; side < SIDE_COUNT; side++) mark_pauses(&steps[side], INFINITY);
}

struct slopes {
  double per_launch_ns, per_kernel_ns;
};

// This is ridge regression. Where BASE hardly varies or has few steps, a launch costs nothing by
// itself, and kernel time adds to a step as far as kernels do not overlap.
static struct slopes fit_slopes(const struct steps *steps) {
  const struct step *mean = &steps->usual;
  double prior = mean->kernel_ns > 0 ? (mean->own_ns - mean->idle_ns) / mean->kernel_ns : 0;
  double ridge = (double)steps->count * 1e-4, ll = ridge, lk = 0, kk = ridge, ly = 0, ky = 0;
  if (!(mean->launches > 0 && mean->kernel_ns > 0)) return (struct slopes){};
  for (const struct step *step = steps->items; step < steps->items + steps->count; step++) {
    if (step->pauses) continue;
    double launches = step->launches / mean->launches - 1,
           kernel = step->kernel_ns / mean->kernel_ns - 1,
           rest_ns = step->own_ns - mean->own_ns - prior * (step->kernel_ns - mean->kernel_ns);
    ll += launches * launches, lk += launches * kernel, kk += kernel * kernel;
    ly += launches * rest_ns, ky += kernel * rest_ns;
  }
  if (steps->count < BATCHES) ly = ky = 0;
  double determinant = ll * kk - lk * lk;
  // Neither can shorten a step, and neither can account for more than all of it.
  return (struct slopes){
      fmin(fmax((ly * kk - ky * lk) / determinant, 0), mean->own_ns) / mean->launches,
      fmin(fmax(prior * mean->kernel_ns + (ky * ll - ly * lk) / determinant, 0), mean->own_ns) /
          mean->kernel_ns};
}

static double residual_ns(const struct steps *steps, const struct slopes *slopes,
                          const struct step *step) {
  const struct step *mean = &steps->usual;
  return step->own_ns - mean->own_ns - slopes->per_launch_ns * (step->launches - mean->launches) -
         slopes->per_kernel_ns * (step->kernel_ns - mean->kernel_ns);
}

static void measure_positions(struct steps *steps, const struct slopes *slopes) {
  for (const struct step *step = steps->items; step < steps->items + steps->count; step++) {
    if (step->pauses) continue;
    steps->shares[step->position] += step->steps / steps->usual.steps;
    steps->longer_ns[step->position] +=
        step->steps / steps->usual.steps * residual_ns(steps, slopes, step);
  }
  for (size_t at = 0; at < POSITIONS; at++)
    steps->longer_ns[at] = steps->shares[at] > 0 ? steps->longer_ns[at] / steps->shares[at] : 0;
}

// Returns what NEW's step has gained just by coming in longer or shorter runs than BASE's.
static double for_positions_ns(struct steps steps[SIDE_COUNT], const struct slopes *slopes) {
  double sum_ns = 0;
  if (steps[BASE].runs < FEWEST_FOR_SPREAD) return 0;
  for (enum side side = 0; side < SIDE_COUNT; side++) measure_positions(&steps[side], slopes);
  for (size_t at = 0; at < POSITIONS; at++)
    sum_ns += (steps[NEW].shares[at] - steps[BASE].shares[at]) * steps[BASE].longer_ns[at];
  return sum_ns;
}

// Returns the mean and the spread, as y, of the residuals of the steps that pause.
static struct line_fit pause_lengths(const struct steps *steps, const struct slopes *slopes) {
  struct moments moments = {};
  for (const struct step *step = steps->items; step < steps->items + steps->count; step++)
    if (step->pauses)
      moments_add(&moments, 1, step->steps, step->steps * residual_ns(steps, slopes, step));
  return moments_fit(&moments);
}

// Returns the standard error of the mean of the steps that do not pause.
static double standard_error_ns(const struct steps *steps, const struct slopes *slopes) {
  size_t batches = MIN(steps->count, BATCHES);
  if (batches < FEWEST_FOR_SPREAD) return 0;
  double squares = 0;
  for (size_t batch = 0; batch < batches; batch++) {
    double sum_ns = 0;
    for (size_t i = steps->count * batch / batches; i < steps->count * (batch + 1) / batches; i++)
      if (!steps->items[i].pauses)
        sum_ns += steps->items[i].steps * residual_ns(steps, slopes, &steps->items[i]);
    squares += sum_ns * sum_ns;
  }
  return sqrt(squares * (double)batches / (double)(batches - 1)) / steps->usual.steps;
}

static struct difference price(struct steps steps[SIDE_COUNT], double unpaired,
                               struct adjustment adjustment, double *values) {
  find_pauses(steps, values);
  const struct step base = mean_of(&steps[BASE], true), new = mean_of(&steps[NEW], true);
  const struct slopes slopes = fit_slopes(&steps[BASE]);
  const struct line_fit pauses[] = {pause_lengths(&steps[BASE], &slopes),
                                    pause_lengths(&steps[NEW], &slopes)};
  double counts[] = {(double)steps[BASE].pauses.count, (double)steps[NEW].pauses.count};
  double for_shapes_ns = slopes.per_launch_ns * adjustment.launches +
                         slopes.per_kernel_ns * adjustment.kernel_ns,
         for_schedule_ns = pauses[NEW].mean_y * counts[NEW] / new.steps -
                           pauses[counts[NEW] > 0 ? NEW : BASE].mean_y * counts[BASE] / base.steps;
  for_schedule_ns += for_positions_ns(steps, &slopes);
  double host_ns = STANDARD_ERRORS * standard_error_ns(&steps[BASE], &slopes) *
                   sqrt(1 + base.steps / new.steps),
         pauses_ns = counts[NEW] > 0
                         ? STANDARD_ERRORS * pauses[BASE].deviation_y *
                               sqrt(1 / counts[BASE] + 1 / counts[NEW]) * counts[BASE] / base.steps
                         : 0,
         kernels_ns = slopes.per_kernel_ns * adjustment.kernel_sampling_ns +
                      UNSURE_CORRECTION * fabs(for_shapes_ns) * base.idle_ns / fmax(base.own_ns, 1);
  return (struct difference){
      {base.own_ns, fmax(new.own_ns - for_schedule_ns, 0) * base.own_ns /
                        fmax(base.own_ns + for_shapes_ns, base.own_ns / 10)},
      GPU_DRIFT * (base.own_ns - base.idle_ns) +
          (base.steps < FEWEST_FOR_SPREAD ? UNSEEN_HOST_DRIFT : HOST_DRIFT) * base.idle_ns,
      root_sum_square(unpaired * root_sum_square(host_ns, pauses_ns), kernels_ns)};
}

static double member_of(const struct results *results, size_t segment, size_t offset) {
  return *(const double *)((const char *)&results->time.segments[segment] + offset);
}

// `offset` is that of the member of struct segment_time to compare.
static double unpaired_share(const struct phase_pair *pair, size_t offset) {
  const struct phase_plan *base = &pair->results[BASE]->plan, *new = &pair->results[NEW]->plan;
  const int *places = pair->phase->places;
  if (base->phases[places[BASE]].steps != new->phases[places[NEW]].steps) return 1;
  struct moments moments = {};
  for (size_t i = 0, at = 0; i < base->segments.count; i++) {
    if (base->segments.items[i].place != places[BASE]) continue;
    while (at < new->segments.count && new->segments.items[at].place != places[NEW]) at++;
    if (at == new->segments.count || new->segments.items[at].steps != base->segments.items[i].steps)
      return 1;
    double steps = (double)base->segments.items[i].steps;
    moments_add(&moments, 1, member_of(pair->results[BASE], i, offset) / steps,
                member_of(pair->results[NEW], at++, offset) / steps);
  }
  // A few steps can line up by chance.
  double correlation = moments.weight >= FEWEST_FOR_SPREAD ? moments_fit(&moments).correlation : 0;
  return correlation > (moments.weight >= BATCHES ? 0.9 : 0.999) ? sqrt(1 - correlation) : 1;
}

bool price_step(const struct phase_pair *pair, struct adjustment adjustment,
                struct difference *step) {
  struct steps steps[SIDE_COUNT] = {};
  double *values = nullptr;
  bool done = list_steps(pair, BASE, &steps[BASE]) && list_steps(pair, NEW, &steps[NEW]) &&
              (values = calloc(steps[BASE].count + steps[NEW].count + 1, sizeof *values));
  if (done)
    *step = price(steps, unpaired_share(pair, offsetof(struct segment_time, own_ns)), adjustment,
                  values);
  free(values);
  free(steps[BASE].items);
  free(steps[NEW].items);
  return done;
}

double price_unpaired_share(const struct phase_pair *pair) {
  return unpaired_share(pair, offsetof(struct segment_time, kernel_ns));
}
