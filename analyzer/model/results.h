// What the analysis finds: plain structs, which reports render and do not judge.
// Shares are 0 to 1. A double that is not known is NaN, and an integer UNKNOWN.
#ifndef ANALYZER_MODEL_RESULTS_H
#define ANALYZER_MODEL_RESULTS_H

#include "schema/base/array.h"
#include "schema/records.h"

#include <math.h>
#include <string.h>

enum budget {
  BUDGET_UNKNOWN,
  BUDGET_COMPUTE,
  BUDGET_BANDWIDTH,
  BUDGET_LATENCY,
  BUDGET_UNDERFILLED,
  BUDGET_COMMUNICATION,
  BUDGET_COUNT
};

// Something that a kernel can run out of.
struct resource {
  const char *name, *words;
  enum counter counter;
  enum budget budget;
};

enum basis { BASIS_ESTIMATED, BASIS_SAMPLED, BASIS_EXACT, BASIS_COUNT };

struct verdict {
  enum budget budget;
  enum budget rival; // the other side of a near tie, or BUDGET_UNKNOWN
  enum basis basis;
  bool grouped;                    // it is shared with kernels that ran at the same time
  const struct resource *resource; // the busiest, whether or not it is the limit; or NULL
  double share_of_peak;            // of that resource
  const char *doubt;               // why the budget is unknown
};

// What the counters say of some launches: shares of peak, and amounts for each nanosecond.
struct rates {
  double own[COUNTER_COUNT];    // unmixed
  double device[COUNTER_COUNT]; // of the whole device while they ran
  double lone_occupancy;        // from the samples that held nothing else
  double uncertainty;           // of the unmixed shares
  double presence;              // the share of their samples' time in which they ran
  double seen_ns;
  double phases_seen; // the share of a launch, from start to end, that some sample saw
};

// Shares of peak. That of the SM is its busiest pipe's, or issue's.
struct throughput {
  double dram, l2, l1, sm;
};

enum { MAX_BANDS = 4 };

// The launches of one configuration that take about equally long.
struct band {
  int64_t shortest_ns, median_ns, longest_ns;
  double launch_share, time_share;
  struct rates rates;
  double paging; // the share of its time in page faults
  bool measured; // its own rates can be used
  struct verdict verdict;
  struct throughput throughput;
  double coverage, uncertainty;
};

enum limiter {
  LIMITER_WARPS,
  LIMITER_REGISTERS,
  LIMITER_SHARED_MEMORY,
  LIMITER_BLOCKS,
  LIMITER_CLUSTERS,
  LIMITER_COUNT
};

struct occupancy {
  double theoretical, achieved;
  double grid_limit; // what the grid has blocks for, if that is less than the theoretical
  int64_t blocks_per_sm;
  unsigned limiters; // a bit for each that sets the limit
};

struct stall_share {
  const char *reason, *words;
  double share;
};

struct stall_mix {
  ARRAY(struct stall_share) shares; // largest first; empty if too few were counted
  const struct stall_share *leading;
  int64_t total;
};

struct hot_line {
  const char *file;
  int64_t line;
  double share;               // of the function's stall samples
  struct stall_share leading; // its share is of the line's
};

// Each gives its name, the ending that the trace adds to it, and words.
// clang-format off
#define PRECISIONS(X) \
  X(FP32, fp32, "_flops", "FP32") X(FP64, fp64, "_flops", "FP64") X(FP16, fp16, "_flops", "FP16") \
  X(TENSOR_FP16, tensor_fp16, "_ops", "16-bit tensor") \
  X(TENSOR_TF32, tensor_tf32, "_ops", "TF32 tensor") \
  X(TENSOR_FP64, tensor_fp64, "_ops", "FP64 tensor") \
  X(TENSOR_FP8, tensor_fp8, "_ops", "FP8 tensor") X(TENSOR_INT8, tensor_int8, "_ops", "INT8 tensor")

#define PRECISION_CONSTANT(constant, name, suffix, words) PRECISION_##constant,
enum precision {
  PRECISIONS(PRECISION_CONSTANT)
  PRECISION_COUNT,
  PRECISION_SOME_TENSOR = PRECISION_COUNT,
  PRECISION_FIRST_TENSOR = PRECISION_TENSOR_FP16
};
// clang-format on

// The counts of one replayed launch.
struct replay_result {
  double duration_ns, flush_ns;   // the second is the part spent writing what replay had restored
  double counters[COUNTER_COUNT]; // in the units of a sample
  double operations[PRECISION_COUNT];
  double global_sectors, global_requests, global_bytes, sectors_per_request;
  double atomic_sectors, atomic_unit; // the second is of the busiest unit's peak
  double bank_conflicts, shared_wavefronts, conflict_share;
  double l2_write_bytes, local_bytes, l1_hit_rate, l2_hit_rate;
  struct stall_mix stalls;
};

struct roofline {
  bool known;       // else the rest means nothing
  enum basis basis; // sampled operations are upper bounds
  enum precision precision;
  bool under_dram_roof;
  double pipe_share, dram_share; // of their peaks
  double flops_per_byte, ridge_flops_per_byte, gflops, peak_gflops, clock_ghz, share_of_roof;
};

// One function on one device.
struct function {
  int64_t device, symbol;  // the second is the same on every device
  char *name, *short_name; // demangled; and distinct from those of other symbols
  char *stem;              // the short name without what a rebuild is likely to change
  const char *library;     // the vendor's library that it belongs to, or NULL
  const char *task;        // what a library's kernels of its kind do, in words; or NULL
  bool communicates, has_line_information;
  bool multiplies;              // it is a library's matrix product or convolution
  struct stall_mix stalls;      // sampled
  ARRAY(struct hot_line) lines; // largest first
  int64_t config_count;
};

enum { MAX_NEIGHBOURS = 4 };

// A kernel that often runs just before another.
struct neighbour {
  const struct config *config;
  int64_t times; // at least
};

// One function with one launch configuration.
struct kernel {
  const struct config *config;
  struct function *function;
  int64_t median_ns;
  const char *launched_by; // the innermost range that launched most of its time, or NULL
  double overlapped;       // the share of its time in which another kernel ran too
  int64_t held_ns;   // pauses of the collector that it ran right through, if far longer than it
  int64_t paging_ns; // in which managed memory was being faulted in
  int64_t traced_ns, traced_launches;     // as measured, where the config's totals are estimates
  int64_t headline_ns, headline_launches; // in the headline's window
  double spread_ns; // the standard deviation of its launches, within their bands
  struct neighbour before[MAX_NEIGHBOURS];
  size_t band_count;
  struct band bands[MAX_BANDS];
  struct verdict verdict;
  struct occupancy occupancy;
  double serial_fraction, sm_active;
  double dram_read_share; // of its DRAM bytes
  struct throughput throughput;
  double dram_bytes_per_launch, dram_gb_per_s;
  double coverage, uncertainty;
  const struct stall_mix *stalls; // its replay's, or its function's
  struct roofline roofline;
  struct replay_result *replay; // or NULL
  char *replay_command;         // if it ran once and was not replayed; else NULL
};

// Where a moment's time goes, if several apply: to the first.
enum part {
  PART_KERNELS,
  PART_COMMUNICATION,
  PART_COPIES,
  PART_OUTSIDE, // of the range that the analysis is restricted to, and so of every window
  PART_COLLECTOR,
  PART_IDLE_LOAD,
  PART_IDLE_ALLOCATE,
  PART_IDLE_LAUNCH,
  PART_IDLE_SYNC,
  PART_IDLE_HOST,
  PART_COUNT,
  PART_FIRST_IDLE = PART_IDLE_LOAD
};

struct window {
  int64_t span_ns, parts_ns[PART_COUNT];
  double serial_fraction, amdahl_limit;
};

enum window_kind {
  WINDOW_PROCESS,  // the whole run
  WINDOW_GPU,      // first to last GPU operation
  WINDOW_START_UP, // until the steady state; these two are empty without one
  WINDOW_STEADY,
  WINDOW_COUNT
};

// Whole steps of a program that repeats itself. There are none if it does not.
struct steady_state {
  int64_t steps, from_ns, to_ns;
  double launches_per_step;
  double spread;     // of the step's length from one eighth of the run to another, as a share
  struct span usual; // one step of the usual length
};

static inline bool is_in_steady_state(const struct steady_state *steady, int64_t at_ns) {
  return steady->steps && at_ns >= steady->from_ns && at_ns < steady->to_ns;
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

// One process on one device, in the headline's window.
struct rank {
  int64_t process, device, first_ns, last_ns, pid;
  int64_t number; // as the job's launcher gave it
  double compute_ns, communication_ns;
};

struct balance {
  ARRAY(struct rank) ranks;     // empty unless there are several
  const struct rank *straggler; // or NULL
  double imbalance;             // the busiest rank's computing over the mean, less 1
  double lost_ns;               // what the mean rank waits for the straggler
};

// Each call and pause is weighed against every device.
enum { MAX_TRACE_DEVICES = 64 };

struct device_result {
  const struct device *device;
  struct window windows[WINDOW_COUNT];
  double peak_dram_gb_per_s;
  unsigned sampled_counters; // a bit for each that any sample has
};

struct copy_total {
  int64_t device, count, total_ns;
  enum copy_direction direction;
  enum memory_kind from_memory, to_memory;
  double bytes, gb_per_s;
};

struct finding {
  const char *kind;
  const struct kernel *kernel; // NULL if it is about the program
  double speedup;              // of the headline's window, as it would be without tracing
  bool up_to;                  // the speed-up is only a bound
  bool at_roof;                // it points to no waste: only less work would help
  char *text;
};

struct excerpt_operation {
  int64_t start_ns, end_ns, stream;
  const struct kernel *kernel; // NULL for a copy
};

// A stretch of the timeline.
struct excerpt {
  struct span span;
  bool is_step,
      is_cut; // it is one step of the steady state; and only the start of what it should be
  ARRAY(struct excerpt_operation) operations;
};

// The part of the run that was traced. Without stretches, that is all of it.
struct traced {
  ARRAY(struct traced_stretch {
    struct span span;
    int64_t before_ns; // the length of all earlier ones
    double weight;
  })
  stretches;
  int64_t length_ns, launches, kernel_ns;
  bool is_estimate;                       // the totals of kernels are scaled up to the whole run
  double launches_error, kernel_ns_error; // as shares, at about 95% confidence
};

struct results {
  const struct tables *tables;
  const struct run *run;
  const char *range; // the NVTX range that all else is restricted to, or NULL
  bool complete;
  struct traced traced;
  int64_t early_launches; // that start before the call that launched them
  size_t foreign_bursts;  // left out, because something unrecorded used the GPU
  int64_t launches, kernel_ns, busy_ns,
      span_ns; // of the whole run, if those of `traced` are scaled
  int64_t paused_ns, sample_count, replay_count;
  int64_t budget_ns[BUDGET_COUNT];
  int64_t traced_underfilled_ns; // as measured, like the windows
  // Of kernel time: with a verdict from counters, with an exact one, and with stalls.
  double sampled_share, exact_share, stalls_share;
  struct window job[WINDOW_COUNT];    // a moment counts as computing if any device computes
  struct window summed[WINDOW_COUNT]; // the devices' spans and parts added up
  struct steady_state steady;
  enum window_kind headline;
  int64_t busiest_device; // the one with most kernel time, which sets the pace
  double tracing_ns;      // what tracing added to the headline's window
  bool filtered;          // only some kernels are listed
  bool nothing_to_fix;
  struct balance balance;
  struct config *configs;             // of the kernels, with the totals of `range`
  int64_t *function_ids, *kernel_ids; // by configuration; the second is UNKNOWN if it is not listed
  ARRAY(struct range_total) ranges;   // by falling time
  ARRAY(struct device_result) devices;
  ARRAY(struct function) functions;
  ARRAY(struct kernel) kernels; // by falling time
  ARRAY(struct copy_total) copies;
  ARRAY(struct finding) findings; // best first
  ARRAY(char *) notes;
};

// Unlike fmin and fmax, this keeps a NaN.
static inline double clamp_share(double share) { return share > 1 ? 1 : share < 0 ? 0 : share; }

static inline bool at_roof(enum budget budget) {
  return budget == BUDGET_COMPUTE || budget == BUDGET_BANDWIDTH;
}

// A window's length without the collector's pauses.
static inline double own_ns(const struct window *window) {
  return (double)(window->span_ns - window->parts_ns[PART_COLLECTOR]);
}

static inline int64_t idle_ns(const int64_t parts_ns[PART_COUNT]) {
  int64_t sum_ns = 0;
  for (enum part part = PART_FIRST_IDLE; part < PART_COUNT; part++) sum_ns += parts_ns[part];
  return sum_ns;
}

// NaN if nothing would be left.
static inline double speedup_from(double whole_ns, double saved_ns) {
  return saved_ns < whole_ns ? whole_ns / (whole_ns - saved_ns) : NAN;
}

static inline bool is_pageable(const struct copy_record *copy) {
  return copy->from_memory == MEMORY_PAGEABLE || copy->to_memory == MEMORY_PAGEABLE;
}

static inline int64_t config_blocks(const struct config *config) {
  return config->grid_x * config->grid_y * config->grid_z;
}

// A profiler that gives no registers gives no shared memory either.
static inline int64_t config_shared_bytes(const struct config *config) {
  int64_t bytes = config->static_shared_bytes + config->dynamic_shared_bytes;
  return bytes || config->registers != UNKNOWN ? bytes : UNKNOWN;
}

static inline int64_t config_threads(const struct config *config) {
  return config->block_x * config->block_y * config->block_z;
}

// In a block. The device's warp size must be known.
static inline int64_t config_warps(const struct config *config, const struct device *device) {
  return howmany(config_threads(config), device->warp_size);
}

#endif
