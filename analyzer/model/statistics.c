// These are plain textbook formulas, on sums that can be gathered in one pass.
#include "analyzer/model/statistics.h"

#include "schema/base/array.h"

#include <math.h>

// A variance below this share of the squared mean is only the rounding error of the sums.
#define ROUNDING 1e-10

static int compare_doubles(const void *a, const void *b) {
  return COMPARE(*(const double *)a, *(const double *)b);
}

double quantile(double *values, size_t count, double share) {
  if (!count) return NAN;
  array_sort(values, count, sizeof *values, compare_doubles);
  double at = share * (double)(count - 1);
  size_t below = (size_t)at, above = MIN(below + 1, count - 1);
  return values[below] + (values[above] - values[below]) * (at - (double)below);
}

static double deviation(double mean_square, double mean) {
  double variance = mean_square - mean * mean;
  return variance > ROUNDING * mean * mean ? sqrt(variance) : 0;
}

struct line_fit moments_fit(const struct moments *moments) {
  if (!(moments->weight > 0)) return (struct line_fit){};
  struct line_fit fit = {moments->x / moments->weight, moments->y / moments->weight};
  fit.deviation_x = deviation(moments->xx / moments->weight, fit.mean_x);
  fit.deviation_y = deviation(moments->yy / moments->weight, fit.mean_y);
  if (fit.deviation_x > 0 && fit.deviation_y > 0) {
    double covariance = moments->xy / moments->weight - fit.mean_x * fit.mean_y;
    fit.correlation = fmax(fmin(covariance / (fit.deviation_x * fit.deviation_y), 1), -1);
    fit.slope = fit.correlation * fit.deviation_y / fit.deviation_x;
  }
  fit.residual = fit.deviation_y * sqrt(1 - fit.correlation * fit.correlation);
  return fit;
}

struct curve_fit curve_fit(const struct curve_moments *curve) {
  // Where x varies by less than this share, the sums are too coarse to show a bend.
  const double least_spread = 0.01;
  struct curve_fit fit = {moments_fit(&curve->line)};
  double mean = fit.line.mean_x, spread = fit.line.deviation_x, weight = curve->line.weight;
  fit.residual = fit.line.residual;
  if (!(spread > least_spread * mean)) return fit;
  double xx = curve->line.xx / weight, xxx = curve->xxx / weight;
  fit.skew = (xxx - 3 * mean * xx + 2 * pow(mean, 3)) / pow(spread, 3);
  double kurtosis =
             (curve->xxxx / weight - 4 * mean * xxx + 6 * mean * mean * xx - 3 * pow(mean, 4)) /
             pow(spread, 4),
         variance = kurtosis - fit.skew * fit.skew - 1;
  // Points at only two values of x lie on any number of parabolas.
  if (variance < 0.01) return fit;
  double uuy = (curve->xxy - 2 * mean * curve->line.xy + mean * mean * curve->line.y) / weight /
               (spread * spread);
  fit.bend = (uuy - fit.skew * fit.line.slope * spread - fit.line.mean_y) / variance;
  fit.bend_deviation = sqrt(variance);
  fit.residual =
      sqrt(fmax(fit.line.residual * fit.line.residual - fit.bend * fit.bend * variance, 0));
  return fit;
}

void recurrence_add(struct recurrence *recurrence, int64_t step, double amount) {
  if (!recurrence->count) recurrence->first = step, recurrence->amount = amount;
  if (recurrence->count == 1) recurrence->period = step - recurrence->first;
  recurrence->irregular |= amount != recurrence->amount ||
                           (recurrence->count && step - recurrence->last != recurrence->period);
  recurrence->count++;
  recurrence->last = step;
}
