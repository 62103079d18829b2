// What differs between two runs: plain structs, which reports render and do not judge.
#ifndef ANALYZER_MODEL_COMPARISON_H
#define ANALYZER_MODEL_COMPARISON_H

#include "analyzer/model/results.h"
#include "analyzer/model/statistics.h"

enum side { BASE, NEW, SIDE_COUNT };

// With several GPUs, times are the mean GPU's.
struct difference {
  double ns[SIDE_COUNT];
  double drift_ns;    // a floor: two runs of one program may always differ by this much
  double sampling_ns; // what BASE's own irregularity adds to that, at three standard errors
};

static inline double noise_ns(const struct difference *difference) {
  return root_sum_square(difference->drift_ns, difference->sampling_ns);
}

struct run_side {
  const struct results *results;
  double steps; // of the main phase, or 1 if totals are compared
  double parts_ns[PART_COUNT], serial_fraction;
};

// One function, in all its configurations and on all GPUs.
struct function_change {
  const struct function *functions[SIDE_COUNT]; // nullptr for a run whose trace does not have it
  const struct kernel *heaviest[SIDE_COUNT];    // nullptr where it does not run
  double launches[SIDE_COUNT];
  struct difference time;
  double share; // of the change in the total; NaN if that is within noise
  bool fails;   // the gate
};

static inline const struct function *function_of_change(const struct function_change *change) {
  return change->functions[NEW] ?: change->functions[BASE];
}

// A phase of one run or of both.
struct phase_change {
  const char *name;
  int places[SIDE_COUNT];   // in each run's plan, or UNKNOWN
  double steps[SIDE_COUNT]; // in the same unit for both runs
  struct difference step;   // the time of one step, for BASE's shapes
  struct difference total;  // what it adds to the comparison's total
  bool shapes_apart;        // the runs have no shapes in common
  bool cut_apart;           // one run's step holds several of the other's, and other work too
  bool compared;            // false if the other run ended before it got this far
  bool fails;               // the gate
};

// A line of the host's code, with its kernels, its copies and the GPU's idle time at it.
struct line_change {
  const struct host_line *lines[SIDE_COUNT]; // nullptr for a run that lacks it
  double ns[SIDE_COUNT];
};

enum { MAX_SLOWER_LINES = 5 };

struct gate {
  enum { GATE_NONE, GATE_PASSED, GATE_FAILED, GATE_UNJUDGED } outcome;
  double limit;
  bool total_fails, kernel_time_fails;
  const struct phase_change *failing_phase; // the first that fails, or nullptr
  const struct function_change *culprit;    // the failing function that grew most, or nullptr
  const char *obstacle;                     // why it cannot be judged
};

enum { MAX_WARNINGS = 16 };

// The total is what BASE's work costs in each run: its count of each phase's steps, and its one-off
// GPU work. The total, its parts, the kernel time and the functions are all divided by BASE's steps
// of the main phase. Without phases they run from the first GPU operation to the last.
struct comparison {
  struct run_side sides[SIDE_COUNT];
  struct difference time; // of a step of the main phase; without phases, the same as the total
  struct difference total, kernel_time;
  double late_ns; // NEW's one-off work that BASE ended too soon to show; it is not in the total
  size_t phase_count;
  struct phase_change phases[2 * MAX_PHASES]; // the main phase first
  ARRAY(struct function_change) functions;    // by falling size of change
  size_t slower_line_count;
  struct line_change slower_lines[MAX_SLOWER_LINES]; // by falling growth
  struct gate gate;
  size_t warning_count;
  const char *warnings[MAX_WARNINGS];
};

static inline bool is_per_step(const struct comparison *comparison) {
  return comparison->phase_count;
}

// Whether the total is, to within 1%, just the steps of one phase.
static inline bool is_one_loop(const struct comparison *comparison) {
  const struct difference *total = &comparison->total, *time = &comparison->time;
  return fmax(total->ns[BASE] - time->ns[BASE], total->ns[NEW] - time->ns[NEW]) <=
         0.01 * total->ns[BASE];
}

// One loop is shown by the step, and anything else as the whole of BASE's work.
static inline bool is_by_step(const struct comparison *comparison) {
  return is_per_step(comparison) && is_one_loop(comparison);
}

// Each text is listed once.
static inline void add_warning(struct comparison *comparison, const char *text) {
  for (size_t i = 0; i < comparison->warning_count; i++)
    if (comparison->warnings[i] == text) return;
  comparison->warnings[comparison->warning_count++] = text;
}

static inline double change_ns(const struct difference *difference) {
  return difference->ns[NEW] - difference->ns[BASE];
}

// Infinite for what is new.
static inline double growth(const struct difference *difference) {
  return change_ns(difference) / difference->ns[BASE];
}

static inline bool is_real(const struct difference *difference) {
  return fabs(change_ns(difference)) > noise_ns(difference);
}

static inline bool is_on_both_sides(const struct function_change *change) {
  return change->heaviest[BASE] && change->heaviest[NEW];
}

#endif
