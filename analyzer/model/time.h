// Where a run's time went.
#ifndef ANALYZER_MODEL_TIME_H
#define ANALYZER_MODEL_TIME_H

#include "analyzer/model/kernel.h"

#include <string.h>

// The kinds of time. A moment to which several apply counts as the first of them.
enum part {
  PART_KERNELS,
  PART_COMMUNICATION,
  PART_COPIES,
  PART_OUTSIDE, // of the range that --range selects; no interval includes this time
  PART_COLLECTOR,
  PART_IDLE_LOAD,
  PART_IDLE_ALLOCATE,
  PART_IDLE_LAUNCH,
  PART_IDLE_SYNC,
  PART_IDLE_HOST,
  PART_COUNT,
  PART_FIRST_IDLE = PART_IDLE_LOAD
};

// A stretch of the run, split into its parts.
struct interval {
  int64_t span_ns, parts_ns[PART_COUNT];
  double serial_fraction, amdahl_limit;
};

// Returns the program's own time, which is the interval's length without the collector's pauses.
static inline double own_ns(const struct interval *interval) {
  return (double)(interval->span_ns - interval->parts_ns[PART_COLLECTOR]);
}

static inline int64_t idle_ns(const int64_t parts_ns[PART_COUNT]) {
  int64_t sum_ns = 0;
  for (enum part part = PART_FIRST_IDLE; part < PART_COUNT; part++) sum_ns += parts_ns[part];
  return sum_ns;
}

enum interval_kind {
  INTERVAL_PROCESS,  // the whole run
  INTERVAL_GPU,      // from the first GPU operation to the last
  INTERVAL_START_UP, // until the steady state; this and the next are empty without one
  INTERVAL_STEADY,
  INTERVAL_COUNT
};

struct time_breakdown {
  struct interval job[INTERVAL_COUNT];    // a moment counts as computing if any device computes
  struct interval summed[INTERVAL_COUNT]; // the spans and parts of all devices, added up
  struct interval (*devices)[INTERVAL_COUNT];
  // The report is about the primary interval: the steady state, or without one the whole run.
  enum interval_kind primary;
  int64_t paused_ns;      // how long the collector held the program
  int64_t early_launches; // kernels that start before the call that launched them
};

// Whole steps of a program that repeats itself. There are none if it does not.
struct steady_state {
  int64_t steps, from_ns, to_ns;
  int64_t device; // the one with most kernel time, which sets the pace
  double launches_per_step;
  double spread;     // of the step's length from one eighth of the run to another, as a share
  struct span usual; // one step of the usual length
};

static inline bool is_in_steady_state(const struct steady_state *steady, int64_t at_ns) {
  return steady->steps && at_ns >= steady->from_ns && at_ns < steady->to_ns;
}

// Returns how much of an operation lies in the primary interval.
static inline int64_t primary_time_ns(const struct steady_state *steady, int64_t start_ns,
                                      int64_t end_ns) {
  return steady->steps ? overlap_ns(start_ns, end_ns, steady->from_ns, steady->to_ns)
                       : end_ns - start_ns;
}

// PyTorch's profiler puts each step in a range of this name, with its number.
#define STEP_RANGE "ProfilerStep"
static inline bool is_step_range(const char *name) {
  return !strncmp(name, STEP_RANGE "#", sizeof STEP_RANGE);
}

static inline bool is_graph_launch(const char *call) { return strstr(call, "GraphLaunch"); }

static inline int64_t count_strings(const struct tables *tables, bool (*counts)(const char *)) {
  int64_t count = 0;
  for (size_t id = 0; id < tables->of[TABLE_STRINGS].count; id++)
    count += counts(tables_string(tables, (int64_t)id));
  return count;
}

// All NVTX ranges of one name, and the work that was launched in them.
struct range_total {
  const char *name;
  int64_t count, launches;
  double open_ns, idle_ns, kernel_ns, copy_ns;
};

struct range_list {
  struct range_total *items; // by falling time
  size_t count, capacity;
};

// All copies of one kind on one device.
struct copy_total {
  int64_t device, count, total_ns;
  enum copy_direction direction;
  enum memory_kind from_memory, to_memory;
  double bytes, gb_per_s;
};

struct copy_list {
  struct copy_total *items;
  size_t count, capacity;
};

static inline bool is_pageable(const struct copy_record *copy) {
  return copy->from_memory == MEMORY_PAGEABLE || copy->to_memory == MEMORY_PAGEABLE;
}

// The parts of the run that were traced. If there are no windows, all of it was.
struct capture {
  ARRAY(struct capture_window {
    struct span span;
    int64_t before_ns; // the length of all earlier windows
    double weight;     // how many launches of the run each of its launches stands for
  })
  windows;
  int64_t length_ns;
  bool is_estimate;                       // whether totals are scaled up to the whole run
  double launches_error, kernel_ns_error; // of those totals, as shares, at about 95% confidence
};

// The sums over all kernels and devices.
struct run_totals {
  struct launch_totals traced, whole_run, primary;
  int64_t busy_ns, span_ns; // of the whole run, and so estimates in light mode
};

struct excerpt_operation {
  int64_t start_ns, end_ns, stream;
  const struct kernel *kernel; // NULL for a copy
};

// The stretch of the timeline that the report's chart shows.
struct excerpt {
  struct span span;
  bool is_step; // whether it is one step of the steady state
  bool is_cut;  // whether it ends early, because it would have too many operations
  ARRAY(struct excerpt_operation) operations;
};

#endif
