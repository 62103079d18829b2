// Prices BASE's steps of one phase at NEW's times. The runs may differ in length and draw other
// shapes, so what BASE's own variation explains is taken out of NEW before the two are compared.
#ifndef ANALYZER_COMPARE_PRICE_H
#define ANALYZER_COMPARE_PRICE_H

#include "analyzer/model/comparison.h"

// The floors of noise, as shares of a time. docs/ci.md gives the reason for each.
#define GPU_DRIFT 0.02
#define HOST_DRIFT 0.10
#define UNSEEN_HOST_DRIFT 0.25 // where too few steps show the spread
#define LAUNCH_DRIFT_NS 50.0
#define STANDARD_ERRORS 3.0
// With fewer steps than this, their spread says nothing.
enum { FEWEST_FOR_SPREAD = 3 };

// A spread that is measured on few points may be too small, so it needs more standard errors.
// This is close to Student's t.
static inline double errors_for(double degrees_of_freedom) {
  return STANDARD_ERRORS * (1 + 2.5 / degrees_of_freedom);
}

// What is known of a phase that both runs have. All times are per step, and summed over the GPUs.
struct phase_pair {
  const struct results *results[SIDE_COUNT];
  const struct phase_change *phase;
  // If the runs did the same work in the same order, its variation is no noise. This is the share
  // of BASE's spread that is left when their steps are compared one by one, and at most 1.
  double unpaired;
};

// Returns the phase's entry for each function, in one run.
static inline const struct function_series *series_of(const struct phase_pair *pair,
                                                      enum side side) {
  return series_row(&pair->results[side]->series, (size_t)pair->phase->places[side]);
}

struct function_price {
  double launches[SIDE_COUNT];
  struct difference time;
};

// What pricing took out of one of NEW's steps.
struct adjustment {
  double launches, kernel_ns;
  double late_ns;            // the part of `kernel_ns` that ran once, after BASE had ended
  bool shapes_apart;         // NEW's shapes are too far from BASE's to tell what those would cost
  double kernel_sampling_ns; // the noise of all functions together
};

double price_unpaired_share(const struct phase_pair *pair);

// Fills in a price for each function. `values` is working space for as many numbers.
struct adjustment price_functions(const struct phase_pair *pair, struct function_price *prices,
                                  double *values);
// Returns in how many steps a function runs. All its one-off work counts as one.
int64_t price_occurrences(const struct results *results, size_t function);
// Returns the noise floor of a function's time.
double price_function_drift_ns(const struct function_series *series);

// Sets the time of a step on the mean GPU. Returns false when memory runs out.
bool price_step(const struct phase_pair *pair, struct adjustment adjustment,
                struct difference *step);

#endif
