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
// Sizes that lie this many standard deviations from BASE's have none in common with them.
#define FARTHEST_SHIFT 4.0
// These shares of a correction count as noise, even where BASE's points lie on a perfect curve.
#define UNSURE_SLOPE 0.05
#define UNSURE_BEND 0.30
enum { FEWEST_FOR_BEND = 5 };

// Where NEW's sizes lie, in BASE's standard deviations from BASE's mean.
struct shift {
  double mean, mean_square;
};

// How NEW's steps differ from BASE's.
struct draw {
  double launches; // in BASE's standard deviations
  double error;    // the standard error of such a difference
  struct shift size;
  size_t varying_grids; // how many functions have one
  bool shapes_choose_kernels;
};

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

static struct shift size_shift(const struct line_fit *base, const struct function_series *new) {
  struct line_fit fit = moments_fit(&new->by_own_size.line);
  double mean = (fit.mean_x - base->mean_x) / base->deviation_x;
  return (struct shift){mean, mean * mean + pow(fit.deviation_x / base->deviation_x, 2)};
}

static void find_size_shift(const struct phase_pair *pair, double *values, struct draw *draw) {
  const struct function_series *base = series_of(pair, BASE), *new = series_of(pair, NEW);
  for (int squares = 0; squares < 2; squares++) {
    draw->varying_grids = 0;
    for (size_t i = 0; i < pair->results[BASE]->series.function_count; i++) {
      struct line_fit fit = moments_fit(&base[i].by_own_size.line);
      if (!grid_varies(&fit) || new[i].launches == 0) continue;
      struct shift shift = size_shift(&fit, &new[i]);
      values[draw->varying_grids++] = squares ? shift.mean_square : shift.mean;
    }
    *(squares ? &draw->size.mean_square : &draw->size.mean) =
        quantile(values, draw->varying_grids, 0.5);
  }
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
  find_size_shift(pair, values, &draw);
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
    bool excused = ((double)new->recurrence.first >= base_points && new->recurrence.count <= 2) ||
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
  struct curve_fit fit = curve_fit(&base->by_own_size), by_step = curve_fit(&base->by_step_size);
  double points = (double)base->recurrence.count,
         error = sqrt(1 / points + 1 / (double)new->recurrence.count);
  struct shift shift = grid_varies(&fit.line) ? size_shift(&fit.line, new) : (struct shift){NAN};
  bool follows = fabs(by_step.line.correlation) >= FOLLOWS_STEP && draw->varying_grids > 2;
  if (!(fabs(shift.mean - draw->size.mean) <= SAME_SHIFT + (follows ? 0 : CHANCE_ERRORS * error))) {
    // Its grid is fixed, or has changed as no other has, so the size of the step stands in for it.
    bool leans = draw->varying_grids && fabs(by_step.line.correlation) >= LEANS_ON_STEP;
    fit = leans ? by_step
                : (struct curve_fit){{.mean_y = fit.line.mean_y}, .residual = fit.line.deviation_y};
    shift = leans ? draw->size : (struct shift){};
  }
  if (points < FEWEST_FOR_BEND && fit.bend != 0)
    fit = (struct curve_fit){fit.line, .residual = fit.line.residual};
  double bend = fit.bend != 0 ? shift.mean_square - fit.skew * shift.mean - 1 : 0;
  double along_ns = fit.line.slope * fit.line.deviation_x * shift.mean, bent_ns = fit.bend * bend,
         explained = (along_ns + bent_ns) / fit.line.mean_y;
  double freedom = points - 1 - (fit.line.slope != 0) - (fit.bend != 0),
         leverage =
             (shift.mean * shift.mean + (fit.bend != 0 ? pow(bend / fit.bend_deviation, 2) : 0)) /
             points;
  *noise = freedom < 1 || points < FEWEST_FOR_SPREAD
               ? STANDARD_ERRORS * sqrt(base->variance * (1 + base->launches / new->launches)) /
                     base->total_ns
               : errors_for(freedom) * fit.residual *
                     sqrt(points / freedom * (error * error + leverage)) * pair->unpaired /
                     fit.line.mean_y;
  *noise += (UNSURE_SLOPE * fabs(along_ns) + UNSURE_BEND * fabs(bent_ns)) / fit.line.mean_y;
  if (explained > -0.8) return 1 + explained;
  *noise += 1; // NEW's shapes are too far from BASE's to tell what they should cost.
  return 1;
}

int64_t price_occurrences(const struct results *results, size_t function) {
  size_t phases = results->plan.phase_count;
  int64_t count = series_row(&results->series, phases)[function].launches > 0;
  for (size_t row = 0; row < phases; row++)
    count += series_row(&results->series, row)[function].recurrence.count;
  return count;
}

double price_function_drift_ns(const struct function_series *series) {
  return GPU_DRIFT * series->total_ns + HOST_DRIFT * series->waits_ns +
         LAUNCH_DRIFT_NS * series->launches;
}

struct adjustment price_functions(const struct phase_pair *pair, struct function_price *prices,
                                  double *values) {
  const struct draw draw = find_draw(pair, values);
  const double *steps = pair->phase->steps;
  struct adjustment adjustment = {.shapes_apart = fabs(draw.size.mean) > FARTHEST_SHIFT};
  for (size_t i = 0; i < pair->results[BASE]->series.function_count; i++) {
    const struct function_series *base = &series_of(pair, BASE)[i], *new = &series_of(pair, NEW)[i];
    struct function_price *price = &prices[i];
    *price = (struct function_price){};
    if (base->launches + new->launches == 0) continue;
    double unsure = 0, noise = 0, launches = charged_launches(pair, &draw, base, new, &unsure);
    // What runs once in each run is one-off work, whichever step it happens to fall in.
    if (steps[BASE] >= FEWEST_FOR_SPREAD && price_occurrences(pair->results[BASE], i) == 1 &&
        price_occurrences(pair->results[NEW], i) == 1)
      launches = new->launches / steps[BASE], unsure = 0;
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
    if (unsure > 0 && new->recurrence.count == 1 && !draw.shapes_choose_kernels)
      adjustment.late_ns += unsure * each_ns;
    adjustment.kernel_sampling_ns += price->time.sampling_ns;
  }
  return adjustment;
}
