// Tells a thread that is held before a launch what to do: wait, drain, hand over, or go.
#ifndef COLLECTOR_SCHEDULER_LAUNCH_HOLD_H
#define COLLECTOR_SCHEDULER_LAUNCH_HOLD_H

#include "collector/scheduler/scheduler.h"

// A process's wait for orders, from its first question to its resuming.
struct hold {
  int64_t process, since_ns;
  struct ask_message ask;
  int64_t quick_until_ns; // it is waiting for a sampler that was ready
  int64_t aimed_ns;       // when it began to wait for a burst, or 0
  bool drain_ordered, handed_over;
  enum order goal; // of deep mode: ORDER_TRY or ORDER_REPLAY, or else ORDER_GO
  bool goal_ordered;
};

// A hold begins, is asked about until it has an order, and ends. `hold` is NULL in a resume that
// only reports a stall sampler stopped with its context.
void orders_begin(struct turns *turns, struct hold *hold, int64_t now_ns);
struct order_message orders_next(struct turns *turns, struct hold *hold, int64_t now_ns);
void orders_end(struct turns *turns, int64_t process, const struct hold *hold,
                const struct resume_message *resume, int64_t now_ns);

#endif
