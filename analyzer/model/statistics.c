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
  if (!(moments->weight > 0)) return (struct line_fit){0};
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

void recurrence_add(struct recurrence *recurrence, int64_t step, double amount) {
  if (!recurrence->count) recurrence->first = step, recurrence->amount = amount;
  if (recurrence->count == 1) recurrence->period = step - recurrence->first;
  recurrence->irregular |= amount != recurrence->amount ||
                           (recurrence->count && step - recurrence->last != recurrence->period);
  recurrence->count++;
  recurrence->last = step;
}
