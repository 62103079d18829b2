// A function's time in a step is its launches times their duration. Each is compared with what
// BASE would have had for NEW's draw of steps. That draw is read from the median function, so that
// a change to one function is not mistaken for it.
#include "analyzer/compare/price.h"

// A difference in the work of a step is chance up to this many standard errors.
#define CHANCE_ERRORS 4.0
// Correlations with the step as a whole.
#define FOLLOWS_STEP 0.90
#define LEANS_ON_STEP 0.50
// A grid varies if it does so by this share.
#define VARYING 0.005
// In standard deviations: how far a function's sizes may stray from the others' if it follows them.
#define SAME_SHIFT 0.15
// The share of an extrapolation that counts as noise, even where BASE lies on a perfect line.
#define CURVATURE 0.05

// How NEW's steps differ from BASE's, in BASE's standard deviations.
struct draw {
  double launches, size;
  double error;         // the standard error of such a shift
  size_t varying_grids; // how many functions have one
  bool shapes_choose_kernels;
};

static const struct function_series *series_of(const struct phase_pair *pair, enum side side) {
  return series_row(&pair->results[side]->series, (size_t)pair->phase->places[side]);
}

static const struct moments *step_launches_of(const struct phase_pair *pair, enum side side) {
  return &pair->results[side]->series.step_launches[pair->phase->places[side]];
}

// Steps in which the function does not run are points too, with no launches.
static struct line_fit fit_count(const struct phase_pair *pair,
                                 const struct function_series *base) {
  struct moments all = *step_launches_of(pair, BASE);
  all.y = base->count.y, all.yy = base->count.yy, all.xy = base->count.xy;
  return moments_fit(&all);
}

static bool grid_varies(const struct line_fit *fit) {
  return fit->deviation_x > VARYING * fit->mean_x;
}

static double size_shift(const struct line_fit *base, const struct function_series *new) {
  return (moments_fit(&new->by_own_size).mean_x - base->mean_x) / base->deviation_x;
}

static struct draw find_draw(const struct phase_pair *pair, double *values) {
  const struct function_series *base = series_of(pair, BASE), *new = series_of(pair, NEW);
  const double *steps = pair->phase->steps;
  size_t functions = pair->results[BASE]->series.function_count, count = 0;
  struct draw draw = {.error = sqrt(1 / step_launches_of(pair, BASE)->weight +
                                    1 / step_launches_of(pair, NEW)->weight)};
  double all_ns = 0, occasional_ns = 0;
  for (size_t i = 0; i < functions; i++) {
    all_ns += base[i].total_ns;
    if (!base[i].recurrence.irregular) continue;
    if ((double)base[i].recurrence.count < step_launches_of(pair, BASE)->weight)
      occasional_ns += base[i].total_ns;
    struct line_fit fit = fit_count(pair, &base[i]);
    if (fit.correlation >= FOLLOWS_STEP && new[i].launches > 0)
      values[count++] = (new[i].launches / steps[NEW] - base[i].launches / steps[BASE]) /
                        (fit.correlation * fit.deviation_y);
  }
  draw.shapes_choose_kernels = occasional_ns >= 0.1 * all_ns;
  draw.launches = count ? quantile(values, count, 0.5) : 0;
  // More iterations than chance explains are more work, and count in full.
  if (fabs(draw.launches) > CHANCE_ERRORS * draw.error) draw.launches = 0;
  for (size_t i = 0; i < functions; i++) {
    struct line_fit fit = moments_fit(&base[i].by_own_size);
    if (grid_varies(&fit) && new[i].launches > 0)
      values[draw.varying_grids++] = size_shift(&fit, &new[i]);
  }
  draw.size = draw.varying_grids ? quantile(values, draw.varying_grids, 0.5) : 0;
  return draw;
}

// Returns the launches in a step that NEW is charged for. `unsure` gets those that are let off
// without good evidence.
static double charged_launches(const struct phase_pair *pair, const struct draw *draw,
                               const struct function_series *base,
                               const struct function_series *new, double *unsure) {
  const double *steps = pair->phase->steps;
  double in_base = base->launches / steps[BASE], in_new = new->launches / steps[NEW],
         base_points = step_launches_of(pair, BASE)->weight,
         new_points = step_launches_of(pair, NEW)->weight;
  if (base->launches == 0) {
    // BASE may have ended before it got to this, or may not have met the shape that it is for.
    bool excused = ((double)new->recurrence.first >= base_points &&new->recurrence.count <= 2) ||
                   (draw->shapes_choose_kernels && 2 * (double)new->recurrence.count < new_points);
    *unsure = excused ? in_new : 0;
    return excused ? 0 : in_new;
  }
  if (!base->recurrence.irregular) {
    // A run holds one more or one fewer of what comes every so many steps, depending on its length.
    bool every_step = (double)base->recurrence.count == base_points;
    return !every_step && fabs(in_new - in_base) <=
                              base->recurrence.amount * (1 / base_points + 1 / new_points)
               ? in_base
               : in_new;
  }
  struct line_fit fit = fit_count(pair, base);
  bool follows = fit.correlation >= FOLLOWS_STEP;
  double expected = in_base + (follows ? draw->launches * fit.correlation * fit.deviation_y : 0),
         chance = CHANCE_ERRORS * draw->error * (follows ? fit.residual : fit.deviation_y);
  return fabs(in_new - expected) <= chance || expected <= 0 ? in_base : in_new * in_base / expected;
}

// Returns the factor by which NEW's shapes alone would change the duration of BASE's launches, and
// sets the noise of the comparison as a share.
static double shape_factor(const struct phase_pair *pair, const struct draw *draw,
                           const struct function_series *base, const struct function_series *new,
                           double *noise) {
  struct line_fit own = moments_fit(&base->by_own_size), by_step = moments_fit(&base->by_step_size);
  double error = sqrt(1 / (double)base->recurrence.count + 1 / (double)new->recurrence.count),
         own_shift = grid_varies(&own) ? size_shift(&own, new) : NAN, shift = 0, correlation = 0;
  bool follows = fabs(by_step.correlation) >= FOLLOWS_STEP && draw->varying_grids > 2;
  if (fabs(own_shift - draw->size) <= SAME_SHIFT + (follows ? 0 : CHANCE_ERRORS * error))
    shift = own_shift, correlation = own.correlation;
  else if (draw->varying_grids && fabs(by_step.correlation) >= LEANS_ON_STEP)
    shift = draw->size, correlation = by_step.correlation;
  double spread = own.deviation_y / own.mean_y, explained = shift * correlation * spread,
         residual = spread * sqrt(1 - correlation * correlation);
  *noise = base->recurrence.count < FEWEST_FOR_SPREAD
               ? STANDARD_ERRORS * sqrt(base->variance * (1 + base->launches / new->launches)) /
                     base->total_ns
               : STANDARD_ERRORS * residual *
                     hypot(error, shift / sqrt((double)base->recurrence.count)) * pair->unpaired;
  *noise += CURVATURE * fabs(explained);
  if (explained > -0.8) return 1 + explained;
  *noise += 1; // NEW's shapes are too far from BASE's to tell what they should cost.
  return 1;
}

double price_function_drift_ns(const struct function_series *series) {
  return GPU_DRIFT * series->total_ns + HOST_DRIFT * series->waits_ns +
         LAUNCH_DRIFT_NS * series->launches;
}

struct adjustment price_functions(const struct phase_pair *pair, struct function_price *prices,
                                  double *values) {
  const struct draw draw = find_draw(pair, values);
  const double *steps = pair->phase->steps;
  struct adjustment adjustment = {0};
  for (size_t i = 0; i < pair->results[BASE]->series.function_count; i++) {
    const struct function_series *base = &series_of(pair, BASE)[i], *new = &series_of(pair, NEW)[i];
    struct function_price *price = &prices[i];
    *price = (struct function_price){0};
    if (base->launches + new->launches == 0) continue;
    double unsure = 0, noise = 0, launches = charged_launches(pair, &draw, base, new, &unsure);
    double each_ns =
        new->launches > 0 ? new->total_ns / new->launches : base->total_ns / base->launches;
    if (base->total_ns > 0 && new->launches > 0)
      each_ns /= shape_factor(pair, &draw, base, new, &noise);
    double base_ns = base->total_ns / steps[BASE];
    *price = (struct function_price){{base->launches / steps[BASE], launches},
                                     {{base_ns, launches * each_ns},
                                      price_function_drift_ns(base) / steps[BASE],
                                      noise * base_ns + unsure * each_ns}};
    adjustment.launches += new->launches / steps[NEW] - launches;
    adjustment.kernel_ns += new->total_ns / steps[NEW] - price->time.ns[NEW];
    adjustment.kernel_sampling_ns += price->time.sampling_ns;
  }
  return adjustment;
}
