// What a run is made of: the steps of its phases, and start-up, one-off work and the end.
#ifndef ANALYZER_MODEL_PHASES_H
#define ANALYZER_MODEL_PHASES_H

#include "schema/base/array.h"
#include "schema/records.h"

enum { MAX_PHASES = 16 };
// A place is the number of a phase, or one of these.
enum { START_UP = MAX_PHASES, ONE_OFF, THE_END, PLACE_COUNT };

// One step, or in a very long run several consecutive ones; or a stretch that is in no step.
struct segment {
  int64_t start_ns, end_ns;
  int64_t steps; // 0 outside the phases
  int place;
  bool gated; // whether the gate compares it; it ignores warm-up, and steps that tracing cut off
  bool late;  // in a diff, the other run ended before it got this far
};

// A phase is all the steps of one kind, wherever they fall in the run.
struct planned_phase {
  char *name;
  bool marked; // whether the program's own ranges say what its steps are
  bool looped; // whether its steps were found as a loop, and not as what lies between other steps
  int group;   // of the steps that it was made from
  int64_t steps, start_ns;
  int64_t warm_up_steps; // slow first steps, which are not among `steps`
};

struct phase_plan {
  int64_t device;                 // the one with most kernel time, which sets the pace
  ARRAY(struct segment) segments; // from 0 to INT64_MAX, without gaps
  size_t phase_count;
  struct planned_phase phases[MAX_PHASES]; // by falling time
  int64_t steps;                           // of all phases
};

// A report is about the primary interval: the phases together, or without phases the whole run.
static inline bool is_primary(const struct phase_plan *plan, const struct segment *segment) {
  return segment->steps || !plan->phase_count;
}

#endif
