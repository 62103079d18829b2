// What differs between two runs: plain structs, which reports render and do not judge.
#ifndef ANALYZER_MODEL_COMPARISON_H
#define ANALYZER_MODEL_COMPARISON_H

#include "analyzer/model/results.h"

enum side { BASE, NEW, SIDE_COUNT };

// Times are for one step, or without steps from the first GPU operation to the last. With several
// GPUs they are the mean GPU's.
struct difference {
  double ns[SIDE_COUNT];
  double noise_ns; // two runs of one program may differ by this much
};

struct run_side {
  const struct results *results;
  double steps; // 1 if totals are compared
  double parts_ns[PART_COUNT], serial_fraction;
};

// One function, in all its configurations and on all GPUs.
struct function_change {
  const struct function *function;           // the new run's, if it has it
  const struct kernel *heaviest[SIDE_COUNT]; // NULL where it does not run
  double launches[SIDE_COUNT];
  struct difference time;
  double share; // of the change in the whole; NaN if that is within noise
  bool fails;   // the gate
};

struct gate {
  enum { GATE_NONE, GATE_PASSED, GATE_FAILED, GATE_UNJUDGED } outcome;
  double limit;
  bool whole_fails;
  const struct function_change *culprit; // the failing function that grew most, or NULL
  const char *obstacle;                  // why it cannot be judged
};

enum { MAX_WARNINGS = 9 };

struct comparison {
  struct run_side sides[SIDE_COUNT];
  enum interval_kind interval;
  struct difference time, kernel_time;
  ARRAY(struct function_change) functions; // by falling size of change
  struct gate gate;
  size_t warning_count;
  const char *warnings[MAX_WARNINGS];
};

static inline bool is_per_step(const struct comparison *comparison) {
  return comparison->interval != INTERVAL_GPU;
}

static inline double change_ns(const struct difference *difference) {
  return difference->ns[NEW] - difference->ns[BASE];
}

// Infinite for what is new.
static inline double growth(const struct difference *difference) {
  return change_ns(difference) / difference->ns[BASE];
}

static inline bool is_real(const struct difference *difference) {
  return fabs(change_ns(difference)) > difference->noise_ns;
}

static inline bool is_on_both_sides(const struct function_change *change) {
  return change->heaviest[BASE] && change->heaviest[NEW];
}

#endif
