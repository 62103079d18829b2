// Holds a launching thread while the launcher re-aims the samplers. The launcher decides and this
// side obeys, but never waits without a deadline.
#ifndef COLLECTOR_INJECT_CONTROL_LAUNCH_HOLD_H
#define COLLECTOR_INJECT_CONTROL_LAUNCH_HOLD_H

#include "collector/cuda/loader.h"

struct launch {
  int ordinal;
  CUcontext context;
  uint64_t key; // see novelty_count
  int64_t correlation, time_ns;
  bool deep; // a kernel's second launch is asked about too
  bool is_graph, after_sync;
  bool sole_context;  // the process has used no other
  const char *symbol; // or NULL
};

// Call before each launch, from outside the gate. If true, this thread keeps the gate closed
// through the launch, and must then call hold_release.
bool hold_before(const struct launch *launch);
void hold_release(bool launched);

// Ends a stall turn that no hold will: the launcher is gone, tracing is off, or the launcher wants
// it ended and nothing is being launched. Call from outside the gate.
void hold_tend(void);
// Ends any stall turn now, once the queued work has finished. Call from outside the gate.
void hold_end_turns(void);
// Forbids further holds. True once none is under way, and no stall sampler is on. At the
// `last_chance` it waits for the first, and tries to stop the second.
bool hold_finish(bool last_chance);
// The context is about to be destroyed.
void hold_forget(CUcontext context);

#endif
