// Tracks how well each kernel on one GPU has been sampled, and computes the deficit that remains.
//
// Only repeated launches count as evidence, because a first launch finds the caches in an unusual
// state. Kernels are weighted by their recent time, since one that no longer runs cannot be
// sampled.
#ifndef COLLECTOR_SCHEDULER_COVERAGE_H
#define COLLECTOR_SCHEDULER_COVERAGE_H

#include "collector/pm_sampler/burst.h"
#include "collector/protocol/record_clock.h"
#include "schema/base/array.h"
#include "schema/base/hashmap.h"
#include "schema/records.h"

enum { REMEMBERED_BURSTS = 64, REMEMBERED_KERNELS = 64 };

struct ended_kernel {
  struct span span;
  int64_t correlation, function;
  uint64_t class_hash; // the same for launches of a function whose grids are of about the same size
  int64_t sms;         // how many SMs its grid can keep busy
  bool in_graph;
};

// All zeroes is a valid start.
struct coverage {
  // A kind is a launch class within a power of two of duration, because the analyzer gives each
  // duration cluster its own verdict.
  ARRAY(struct kind) kinds;
  ARRAY(struct sampled_function) functions;
  struct hashmap kind_index, function_index, classes;
  // Kernel records arrive late, so the bursts that they may overlap are remembered for a while.
  struct burst {
    int64_t start_ns, end_ns, interval_ns;
  } bursts[REMEMBERED_BURSTS];
  size_t burst_count;
  struct span sampled[REMEMBERED_KERNELS]; // the latest kernels that a burst saw
  size_t sampled_count;
  // The latest kernel, and what it was credited on the assumption that it has its sample to itself.
  struct {
    size_t kind;
    int64_t end_ns, interval_ns;
    double lone_ns;
  } latest;
  struct span pc_slot;
  int pc_period_log2;
  int64_t decayed_ns;
  // The recent time of all launches, and the sum of their squared durations.
  double recent_ns, recent_squares;
  // All kernel time, and the part in graphs' functions that PC sampling could not name.
  double total_ns, unnamed_ns;
  int64_t launches, short_launches;
};

// Amounts of recent kernel time. All but the first are within the working set.
struct deficit {
  double recent_ns, working_ns;
  double unseen_ns;         // in kernels that no burst has seen repeated
  double undersampled_ns;   // in those, and others with too few PM samples for a verdict
  double low_confidence_ns; // in kernels with too few for a confident verdict
  double no_pc_samples_ns;  // in functions with too few PC samples
  // The part of that in functions which are more than set-up, as it would be if they were launched
  // as often as the average function.
  double stage_ns;
  int64_t typical_ns;  // the duration of recent kernels, weighted by their time
  int64_t interval_ns; // the best PM sampling interval for the next burst
  // A change of interval is slow, which matters if a launch must wait for it.
  bool current_interval_suffices;
  int pc_period_log2; // the longest PC sampling period that would give enough samples soon
};

void coverage_free(struct coverage *coverage);

// Call again with the same start when a burst ends early.
void coverage_add_burst(struct coverage *coverage, struct burst burst);
// Forgets all PM samples. Call when a burst that was already credited turns out to be lost.
void coverage_forget_pm_samples(struct coverage *coverage);
void coverage_add_kernel(struct coverage *coverage, const struct ended_kernel *kernel);

// The working set is the kernels that have been repeated since `since_ns`.
struct deficit coverage_deficit(const struct coverage *coverage, int64_t since_ns,
                                int64_t current_interval_ns);
// The PC sampling period for a slot that sees one launch of a graph, and for one that sees a whole
// run like the one so far.
int coverage_graph_period_log2(const struct coverage *coverage);
int coverage_whole_run_period_log2(const struct coverage *coverage);

#endif
