// Tracks how well each kernel on one GPU has been sampled, and computes the deficit that remains.
// Kernels are weighted by their recent time, since one that no longer runs cannot be sampled.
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
  // A kind is a launch config within a power of two of duration, because the analyzer gives each
  // duration cluster its own verdict.
  ARRAY(struct kind) kinds;
  ARRAY(struct function) functions;
  struct hashmap kind_index, function_index;
  // Kernel records arrive late, so the bursts that they may overlap are remembered for a while.
  struct burst {
    int64_t start_ns, end_ns, interval_ns;
  } bursts[REMEMBERED_BURSTS];
  size_t burst_count;
  struct span sampled[REMEMBERED_KERNELS]; // the latest kernels that a burst saw
  size_t sampled_count;
  struct span pc_slot;
  int64_t decayed_ns;
  // All kernel time, and the part in graphs' functions that PC sampling could not name.
  double total_ns, unnamed_ns;
  int64_t launches, short_launches;
};

// Amounts of recent kernel time.
struct deficit {
  double recent_ns;
  double undersampled_ns;   // in kernels with too few PM samples for any verdict
  double low_confidence_ns; // in kernels with too few for a confident verdict
  double no_pc_samples_ns;  // in functions that have not run enough in a PC sampling slot
  int64_t interval_ns;      // the best PM sampling interval for the next burst
  // A change of interval is slow, which matters if a launch must wait for it.
  bool current_interval_suffices;
};

void coverage_free(struct coverage *coverage);

// Call again with the same start when a burst ends early.
void coverage_add_burst(struct coverage *coverage, struct burst burst);
// Forgets all PM samples. Call when a burst that was already credited turns out to be lost.
void coverage_forget_pm_samples(struct coverage *coverage);
void coverage_add_kernel(struct coverage *coverage, int64_t config, int64_t function, bool in_graph,
                         struct span span);

struct deficit coverage_deficit(const struct coverage *coverage, int64_t current_interval_ns);

#endif
