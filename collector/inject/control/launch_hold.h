// Holds a launching thread while the launcher re-aims the samplers. The launcher decides and this
// side obeys, but never waits without a deadline.
#ifndef COLLECTOR_INJECT_CONTROL_LAUNCH_HOLD_H
#define COLLECTOR_INJECT_CONTROL_LAUNCH_HOLD_H

#include "collector/cuda/loader.h"

struct launch {
  int ordinal;
  CUcontext context;
  uint64_t key; // see first_launch_count
  int64_t correlation, time_ns;
  bool deep; // a kernel's second launch is asked about too
  bool is_graph, after_sync;
  bool sole_context;  // the process has used no other
  const char *symbol; // or NULL
};

// Call before each launch, from outside the gate. If true, this thread keeps the gate closed
// through the launch, and must then call launch_hold_release.
bool launch_hold_begin(const struct launch *launch);
void launch_hold_release(bool launched);

// Ends a stall turn that no hold will: the launcher is gone, tracing is off, or the launcher wants
// it ended and nothing is being launched. Call from outside the gate.
void launch_hold_poll(void);
// Ends any stall turn now, once the queued work has finished. Call from outside the gate.
void launch_hold_end_pc_slots(void);
// Forbids further holds. True once none is under way, and no stall sampler is on. At the
// `last_chance` it waits for the first, and tries to stop the second.
bool launch_hold_finish(bool last_chance);
// The context is about to be destroyed.
void launch_hold_forget_context(CUcontext context);

#endif
