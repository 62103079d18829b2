// Summaries of series of numbers.
#ifndef ANALYZER_MODEL_STATISTICS_H
#define ANALYZER_MODEL_STATISTICS_H

#include <math.h>
#include <stddef.h>
#include <stdint.h>

// This stands in for hypot, which would make the program need glibc 2.35.
static inline double root_sum_square(double a, double b) { return sqrt(a * a + b * b); }

// Sorts the values, and interpolates between them. Returns NaN if there are none.
double quantile(double *values, size_t count, double share);

// Weighted sums over points (x, y). All zeroes is a valid start.
struct moments {
  double weight, x, y, xx, xy, yy;
};

static inline void moments_add(struct moments *moments, double weight, double x, double y) {
  moments->weight += weight;
  moments->x += weight * x, moments->y += weight * y;
  moments->xx += weight * x * x, moments->xy += weight * x * y, moments->yy += weight * y * y;
}

// The least-squares line through those points. If x does not vary, the line is flat.
struct line_fit {
  double mean_x, mean_y, deviation_x, deviation_y;
  double slope, correlation;
  double residual; // the standard deviation of y around the line
};

struct line_fit moments_fit(const struct moments *moments);

// The further sums that fitting a parabola needs. All zeroes is a valid start.
struct curve_moments {
  struct moments line;
  double xxx, xxxx, xxy;
};

static inline void curve_add(struct curve_moments *curve, double weight, double x, double y) {
  moments_add(&curve->line, weight, x, y);
  curve->xxx += weight * x * x * x, curve->xxxx += weight * x * x * x * x,
      curve->xxy += weight * x * x * y;
}

// With u = (x - mean_x) / deviation_x, the parabola is the line plus bend * (u * u - skew * u - 1).
struct curve_fit {
  struct line_fit line;
  double bend, skew;
  double bend_deviation; // the standard deviation of the term in brackets
  double residual;       // the standard deviation of y around the parabola
};

struct curve_fit curve_fit(const struct curve_moments *curve);

// In which steps of a phase something happens, and how much. All zeroes is a valid start.
struct recurrence {
  int64_t count;       // of the steps in which it does
  int64_t first, last; // the numbers of those steps
  int64_t period;      // between the first two
  double amount;       // in the first
  bool irregular;      // whether a later period or amount differs
};

void recurrence_add(struct recurrence *recurrence, int64_t step, double amount);

// Combines two limits as a p-norm. Two that are both close interfere, so the result exceeds either.
// The higher the exponent, the more the tighter limit alone decides.
static inline double smooth_maximum(double a, double b, double sharpness) {
  return pow(pow(a, sharpness) + pow(b, sharpness), 1 / sharpness);
}

#endif
