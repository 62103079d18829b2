// What the scheduler asks its caller to do after one event.
#ifndef COLLECTOR_SCHEDULER_ACTIONS_H
#define COLLECTOR_SCHEDULER_ACTIONS_H

#include "collector/protocol/messages.h"

// All zeroes means that there is nothing to do.
struct actions {
  bool take_lock;      // try to take the GPU's lock, then send another tick with the answer
  bool release_lock;   // both samplers are off
  bool await_teardown; // a process died while it had the hardware

  bool commands_sampler;
  struct pm_command_message pm_command;

  // After a command, send another tick, since another hold may be waiting.
  enum { SEND_NOTHING, SEND_COMMAND, SEND_HOLD_REQUEST } send;
  int64_t process;
  struct command_message command;
  bool after_sync; // the requested hold must follow a sync
};

#endif
