// Chooses the command for a thread that is held before a launch: wait, drain, switch samplers or
// go.
#ifndef COLLECTOR_SCHEDULER_LAUNCH_HOLD_H
#define COLLECTOR_SCHEDULER_LAUNCH_HOLD_H

#include "collector/scheduler/scheduler.h"

// One hold, from the process's first request until it resumes.
struct launch_hold {
  int64_t process, since_ns;
  struct request_message request;
  int64_t quick_until_ns; // it is waiting until then for a sampler that was ready
  int64_t burst_wait_ns;  // when it began to wait for a burst, or 0
  bool drain_commanded, switched_sampler;
  enum command_kind goal; // in deep mode COMMAND_TRIAL or COMMAND_REPLAY; otherwise COMMAND_GO
  bool goal_commanded;
};

// Call launch_hold_begin at a hold's first request. For each request, call launch_hold_next until
// it gives something other than COMMAND_NONE. Call launch_hold_end at the resume; `hold` is NULL if
// the resume only reports that PC sampling stopped outside a hold.
void launch_hold_begin(struct scheduler *scheduler, struct launch_hold *hold, int64_t now_ns);
struct command_message launch_hold_next(struct scheduler *scheduler, struct launch_hold *hold,
                                        int64_t now_ns);
void launch_hold_end(struct scheduler *scheduler, int64_t process, const struct launch_hold *hold,
                     const struct resume_message *resume, int64_t now_ns);

#endif
