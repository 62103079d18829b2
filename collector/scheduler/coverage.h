// Keeps count of how well each kernel on one GPU has been sampled, and so of what is still needed.
// It weighs kernels by their recent time: one that has stopped running can no longer be sampled.
#ifndef COLLECTOR_SCHEDULER_COVERAGE_H
#define COLLECTOR_SCHEDULER_COVERAGE_H

#include "collector/pm_sampler/burst.h"
#include "collector/protocol/record_clock.h"
#include "schema/base/array.h"
#include "schema/base/hashmap.h"
#include "schema/records.h"

enum { REMEMBERED_BURSTS = 16, REMEMBERED_KERNELS = 64 };

// All zeroes is a valid start.
struct coverage {
  // A kind is a configuration at one scale of duration, since the analyzer tells those apart.
  ARRAY(struct kind) kinds;
  ARRAY(struct function) functions;
  struct hashmap kind_index, function_index;
  // Records arrive late, so the windows that they may fall in are kept for a while.
  struct burst {
    int64_t start_ns, end_ns, interval_ns;
  } bursts[REMEMBERED_BURSTS];
  size_t burst_count;
  struct span sampled[REMEMBERED_KERNELS]; // the latest kernels that a burst saw
  size_t sampled_count;
  struct span pc_slot;
  int64_t decayed_ns;
  double total_ns, unnamed_ns; // all kernel time, and that of graphs' functions which got no stalls
  int64_t launches, short_launches;
};

struct deficit {
  double recent_ns;
  double undersampled_ns;         // the part of it in kernels with too few samples for any verdict
  double low_confidence_ns;       // with too few for a firm one
  double no_pc_samples_ns;        // in functions that have not run enough in a stall turn
  int64_t interval_ns;            // the best for the next burst
  bool current_interval_suffices; // a change of interval is slow, which matters if the program must
                                  // wait
};

void coverage_free(struct coverage *coverage);

// Call again with the same start when a burst ends early.
void coverage_add_burst(struct coverage *coverage, struct burst burst);
// Forgets all counter samples, since some that were counted on turned out to be lost.
void coverage_forget_pm_samples(struct coverage *coverage);
void coverage_add_kernel(struct coverage *coverage, int64_t config, int64_t function, bool in_graph,
                         struct span span);

struct deficit coverage_deficit(const struct coverage *coverage, int64_t current_interval_ns);

#endif
