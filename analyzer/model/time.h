// Where a run's time went.
#ifndef ANALYZER_MODEL_TIME_H
#define ANALYZER_MODEL_TIME_H

#include "analyzer/model/kernel.h"
#include "analyzer/model/phases.h"
#include "analyzer/model/sites.h"

#include <string.h>

// A stretch of the run, split into its parts.
struct interval {
  int64_t span_ns, parts_ns[PART_COUNT];
  double serial_fraction, amdahl_limit;
};

// Returns the program's own time, which is the interval's length without the collector's pauses.
static inline double own_ns(const struct interval *interval) {
  return (double)(interval->span_ns - interval->parts_ns[PART_COLLECTOR]);
}

enum interval_kind {
  INTERVAL_PROCESS, // the whole run
  INTERVAL_GPU,     // from the first GPU operation to the last
  // The rest mean nothing in a run without phases.
  INTERVAL_START_UP,
  INTERVAL_STEADY, // the largest phase
  INTERVAL_PHASES, // all of them; with start-up and the next two, this makes up the whole run
  INTERVAL_ONE_OFF,
  INTERVAL_END,
  INTERVAL_COUNT
};

// What was measured in one segment of the plan.
struct segment_time {
  double own_ns;
  double computing_ns, copying_ns; // in which a kernel computed on any device, or only copies ran
  double kernel_ns;                // of the kernels that start in it, on all devices
  int64_t launches;                // likewise
  int64_t device_launches;         // those on the device that sets the pace
};

struct phase_time {
  struct interval job, summed; // as in struct time_breakdown
  double median_step_ns, p95_step_ns, kernel_ns;
  int64_t device_launches;
  struct span usual_step; // one that takes about the median
};

// The GPU's idle time in the primary interval that one kind of operation ends, for one cause.
struct gap_total {
  const struct function *function; // nullptr for a copy
  enum copy_direction direction;   // of a copy
  enum part cause;                 // what the host did for most of each gap
  int64_t count, idle_ns;
  int64_t functions; // `function` stands for all of its library's kernels with the same task
  const struct host_line *line; // where the host was for most of each gap, or nullptr
};

struct gap_list {
  struct gap_total *items; // by falling idle time
  size_t count, capacity;
};

struct time_breakdown {
  struct interval job[INTERVAL_COUNT];    // a moment counts as computing if any device computes
  struct interval summed[INTERVAL_COUNT]; // the spans and parts of all devices, added up
  struct interval (*devices)[INTERVAL_COUNT];
  // INTERVAL_PHASES, or without phases INTERVAL_GPU. For a range, or a run with no GPU work, that
  // is INTERVAL_PROCESS instead.
  enum interval_kind primary;
  struct phase_time phases[MAX_PHASES];
  struct segment_time *segments; // one for each of the plan's
  struct gap_list gaps;
  int64_t paused_ns;      // how long the collector held the program
  int64_t early_launches; // kernels that start before the call that launched them
};

// PyTorch's profiler puts each step in a range of this name, with its number.
#define STEP_RANGE "ProfilerStep"
static inline bool is_step_range(const char *name) {
  return !strncmp(name, STEP_RANGE "#", sizeof STEP_RANGE);
}

static inline bool is_graph_launch(const char *call) { return strstr(call, "GraphLaunch"); }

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
  int64_t share_ns;
  int64_t busy_ns, span_ns; // of the whole run, and so estimates in light mode
};

struct excerpt_operation {
  int64_t start_ns, end_ns, stream;
  const struct kernel *kernel; // nullptr for a copy
};

// The stretch of the timeline that the report's chart shows.
struct excerpt {
  struct span span;
  bool is_step; // whether it is one step of the largest phase
  bool is_cut;  // whether it ends early, because it would have too many operations
  ARRAY(struct excerpt_operation) operations;
};

#endif
