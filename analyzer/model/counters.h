// The results from hardware counters: PM sampling, PC sampling and kernel replays.
#ifndef ANALYZER_MODEL_COUNTERS_H
#define ANALYZER_MODEL_COUNTERS_H

#include "schema/base/array.h"
#include "schema/records.h"

#include <math.h>

// Limits a share to the range 0 to 1. Unlike fmin and fmax, this keeps a NaN.
static inline double clamp_share(double share) { return share > 1 ? 1 : share < 0 ? 0 : share; }

// The counter values of a set of launches. Each is a share of its peak, or an amount per
// nanosecond.
struct rates {
  double own[COUNTER_COUNT];    // the part that is attributed to these launches
  double device[COUNTER_COUNT]; // the whole device's values while they ran
  double lone_occupancy;        // achieved occupancy, from the samples that saw no other operation
  double uncertainty;           // the estimated error of the shares in `own`
  double presence;              // the share of their samples' time in which these launches ran
  double seen_ns;               // how much of their time the samples covered
  double shared_ns;             // the part of `seen_ns` that is from like launches with other grids
  bool first_launch_only;       // no later launch could be measured
  double slices_seen;           // the share of a launch's slices that the samples covered
};

// How much PM sampling a trace holds.
struct sampling_summary {
  int64_t sample_count;
  size_t foreign_bursts;     // bursts that were dropped because unrecorded work was using the GPU
  unsigned missing_counters; // a bit for each counter that a sampled GPU has no values for
};

struct stall_share {
  const char *reason, *words; // CUPTI's name, and the same in plain words
  double share;
};

// How the stalls of a function, a source line or a replay divide among the stall reasons.
struct stall_mix {
  ARRAY(struct stall_share) shares;  // largest first; empty if there were too few PC samples
  const struct stall_share *leading; // the largest that is a cause of waiting, or nullptr
  int64_t total;                     // the sum of the counts, without warps that were issuing
};

// A source line at which a function's warps often stall.
struct hot_line {
  const char *file;
  int64_t line;
  double share;               // of the function's stall samples
  struct stall_share leading; // its share is of this line's samples
};

// Each row gives a constant, a name, the suffix of that name in a trace, and words for a report.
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
  PRECISION_SOME_TENSOR = PRECISION_COUNT, // tensor cores, at an unknown precision
  PRECISION_FIRST_TENSOR = PRECISION_TENSOR_FP16
};
// clang-format on

// The counts of one replayed launch. A metric that the chip lacks is NaN.
struct replay_result {
  double duration_ns;
  double flush_ns; // the part of the duration spent writing back memory that replay had restored
  double counters[COUNTER_COUNT]; // in the units of a PM sample
  double operations[PRECISION_COUNT];
  double global_sectors, global_requests, global_bytes, sectors_per_request;
  double used_share; // of the bytes in the global sectors, the share that threads asked for
  double atomic_sectors;
  double atomic_unit; // the busiest atomic unit's share of its peak
  double bank_conflicts, shared_wavefronts, conflict_share;
  double l2_write_bytes, local_bytes, l1_hit_rate, l2_hit_rate;
  struct stall_mix stalls;
};

#endif
