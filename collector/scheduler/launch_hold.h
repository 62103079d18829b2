// Tells a thread that is held before a launch what to do: wait, drain, hand over, or go.
#ifndef COLLECTOR_SCHEDULER_LAUNCH_HOLD_H
#define COLLECTOR_SCHEDULER_LAUNCH_HOLD_H

#include "collector/scheduler/scheduler.h"

// A process's wait for orders, from its first question to its resuming.
struct launch_hold {
  int64_t process, since_ns;
  struct request_message request;
  int64_t quick_until_ns; // it is waiting for a sampler that was ready
  int64_t burst_wait_ns;  // when it began to wait for a burst, or 0
  bool drain_commanded, switched_sampler;
  enum command_kind goal; // of deep mode: COMMAND_TRIAL or COMMAND_REPLAY, or else COMMAND_GO
  bool goal_commanded;
};

// A hold begins, is asked about until it has an order, and ends. `hold` is NULL in a resume that
// only reports a stall sampler stopped with its context.
void launch_hold_begin(struct scheduler *scheduler, struct launch_hold *hold, int64_t now_ns);
struct command_message launch_hold_next(struct scheduler *scheduler, struct launch_hold *hold,
                                        int64_t now_ns);
void launch_hold_end(struct scheduler *scheduler, int64_t process, const struct launch_hold *hold,
                     const struct resume_message *resume, int64_t now_ns);

#endif
