// The changes to a program that a what-if simulation tries, and what it finds.
#ifndef ANALYZER_ADVICE_SIMULATION_H
#define ANALYZER_ADVICE_SIMULATION_H

#include "analyzer/model/results.h"

// A smaller speed-up is lost in the noise of timing it.
#define WORTH_DOING 1.02
// The share of the time that such a speed-up saves.
#define WORTH_SAVING (1 - 1 / WORTH_DOING)

// What the host does with a stretch of its time.
enum activity {
  HOST_WORK,          // work or waiting outside CUDA, of none of the next five kinds
  HOST_LOADING_BATCH, // this and the next three are as in `enum framework_code`
  HOST_AWAITING_BATCH,
  HOST_MANAGING_WORKERS,
  HOST_COMPILING,
  HOST_CAPTURING, // capturing a CUDA graph, and making it ready to launch
  HOST_BETWEEN,   // a few microseconds between two calls
  HOST_DISPATCH,  // preparing and making a launch, directly after another launch
  HOST_CALL,      // any other launch, or a call of none of the kinds below
  HOST_COPY,      // a copy that blocks
  HOST_STAGING,   // a large copy of pageable memory
  HOST_SYNC,      // a sync, or a copy that reads back a few values
  HOST_ALLOCATE,
  HOST_LOAD,
  HOST_BLOCKED, // waiting on a full launch queue, or polling
  ACTIVITY_COUNT
};

enum { KNOWN_HOST_WORK = (2 << HOST_CAPTURING) - (1 << HOST_LOADING_BATCH) };

// Copies up to this size take no longer than an empty one, and pinning gains them nothing.
enum { SMALL_COPY_BYTES = 65536 };

struct change {
  unsigned drops; // a bit for each activity that no longer takes time
  unsigned frees; // a bit for each activity that no longer waits for the GPU
  enum { GAPS_AS_THEY_ARE, GAPS_OF_A_GRAPH, GAPS_GONE } gaps;
  enum { COPIES_AS_THEY_ARE, PAGEABLE_AT_RATE, COPIES_AT_RATE, COPIES_HIDDEN } copies;
  double gb_per_s;
  float *saved; // the share of each configuration's time that is saved, or nullptr
  // The outcome: the speed-up of the primary interval, and a bit for each phase that gains.
  double speedup;
  unsigned phases;
};

// The first two changes are all zeroes. All but the second also remove the cost of tracing.
enum { UNTRACED, AS_TRACED, FIRST_CHANGE, MAX_CHANGES = 32 };

struct tally {
  double count, total_ns, bytes;
};

// The caller sets the changes. All else is the outcome, from the first GPU operation to the last.
struct simulation {
  struct change changes[MAX_CHANGES];
  size_t count;
  bool is_brief; // set by a caller that needs no tallies, so that a typical part of the run will do
  struct tally host[ACTIVITY_COUNT], kernels, to_device, to_host, pageable;
  double tracing_ns; // what tracing added to the primary interval
  // Several GPUs or threads worked at once, and only one chain of dependencies was followed.
  bool approximate;
};

// Returns NaN if no time would be left.
static inline double speedup_from(double whole_ns, double saved_ns) {
  return saved_ns < whole_ns ? whole_ns / (whole_ns - saved_ns) : NAN;
}

#endif
