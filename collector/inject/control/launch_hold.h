// Holds a launching thread while the launcher re-aims the samplers. The launcher decides and this
// side obeys, but never waits without a deadline.
#ifndef COLLECTOR_INJECT_CONTROL_LAUNCH_HOLD_H
#define COLLECTOR_INJECT_CONTROL_LAUNCH_HOLD_H

#include "collector/cuda/loader.h"
#include "collector/inject/connection.h"
#include "collector/inject/control/first_launch.h"
#include "collector/inject/control/quiesce.h"
#include "collector/inject/flush_thread.h"
#include "collector/inject/profile/kernel_replay.h"
#include "collector/inject/profile/pc_sampling.h"
#include "collector/inject/profile/replay_safety.h"
#include "collector/inject/trace/activity.h"
#include "collector/inject/trace/capture_window.h"

#include <pthread.h>
#include <stdatomic.h>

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

// Whether gpucollect has asked for a hold on a device.
enum hold_request { HOLD_REQUEST_NONE, HOLD_REQUEST_NEXT_LAUNCH, HOLD_REQUEST_AFTER_SYNC };

// The owner sets the pointers and initializes the mutex. The rest starts as zeroes.
struct launch_hold {
  struct connection *connection;
  struct activity *activity;
  struct capture_window *window;
  struct first_launch *first_launch;
  struct flush_thread *flusher;
  struct kernel_replay *replay;
  struct pc_sampling *pc_sampling;
  struct quiesce *quiesce;
  struct replay_safety *safety;

  _Atomic enum hold_request hold_requests[MAX_DEVICES];
  _Atomic int64_t listened_ns; // when a launching thread last read the socket
  atomic_bool finished;

  pthread_mutex_t hold_lock; // guards the members below, and the reading of the socket
  struct request_message request;
  struct command_message last_command;
  struct launch held;
  int64_t pause_start_ns, cost_ns;
  struct deadline next_stop_attempt; // after a failure to stop PC sampling
  bool unanswered;                   // gpucollect let a request time out, and is silent since
};

// Call before each launch, from outside the gate. If true, this thread keeps the gate closed
// through the launch, and must then call launch_hold_release.
bool launch_hold_begin(struct launch_hold *hold, const struct launch *launch);
void launch_hold_release(struct launch_hold *hold, bool launched);

// Ends a stall turn that no hold will: the launcher is gone, tracing is off, or the launcher wants
// it ended and nothing is being launched. Call from outside the gate.
void launch_hold_poll(struct launch_hold *hold);
// Ends any stall turn now, once the queued work has finished. Call from outside the gate.
void launch_hold_end_pc_slots(struct launch_hold *hold);
// Forbids further holds. True once none is under way, and no stall sampler is on. At the
// `last_chance` it waits for the first, and tries to stop the second.
bool launch_hold_finish(struct launch_hold *hold, bool last_chance);
// The context is about to be destroyed.
void launch_hold_forget_context(struct launch_hold *hold, CUcontext context);

#endif
