// Holds a thread just before a launch, so that gpucollect can start or switch a sampler. The thread
// sends a request, executes the command that comes back, and repeats until it is told to go. Every
// wait for gpucollect has a timeout.
#ifndef COLLECTOR_INJECT_CONTROL_LAUNCH_HOLD_H
#define COLLECTOR_INJECT_CONTROL_LAUNCH_HOLD_H

#include "collector/cuda/loader.h"
#include "collector/inject/connection.h"
#include "collector/inject/control/event_timers.h"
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
  uint64_t key; // as for first_launch_count
  int64_t correlation, time_ns;
  bool deep; // a kernel's second launch is held too
  bool is_graph, after_sync;
  bool sole_context;  // the process has used no other context
  const char *symbol; // the kernel's mangled name, or nullptr
  bool one_queue;     // these two are as in a request
  int64_t syncs;
  // If the thread's previous launch was a held first launch, the time since that call returned.
  // Otherwise INT64_MAX.
  int64_t since_first_launch_ns;
};

// Whether gpucollect has asked for a hold on a device.
enum hold_request { HOLD_REQUEST_NONE, HOLD_REQUEST_NEXT_LAUNCH, HOLD_REQUEST_AFTER_SYNC };

// The owner sets the first group and initializes the mutex. The rest starts as zeroes.
struct launch_hold {
  struct connection *connection;
  struct activity *activity;
  struct capture_window *window;
  struct event_timers *timers;
  struct first_launch *first_launch;
  struct flush_thread *flusher;
  struct kernel_replay *replay;
  struct pc_sampling *pc_sampling;
  struct quiesce *quiesce;
  struct replay_safety *safety;
  bool launches_block; // a launch call waits for its kernel, as CUDA_LAUNCH_BLOCKING makes it

  _Atomic enum hold_request hold_requests[MAX_DEVICES];
  _Atomic int64_t listened_ns; // when a launching thread last read the socket
  atomic_bool finished;

  pthread_mutex_t hold_lock; // guards the members below, and the reading of the socket
  struct request_message request;
  struct command_message last_command;
  struct launch held;
  int64_t pause_start_ns, cost_ns;
  int64_t idle_since_ns;             // from when the hold has kept a drained GPU idle
  struct deadline next_stop_attempt; // after a failure to stop PC sampling
  bool unanswered;                   // gpucollect let a request time out, and is silent since
};

// Call before each launch, and before quiesce_enter_call. If it returns true, other threads stay
// blocked during the launch: skip quiesce_enter_call, and call launch_hold_release afterwards.
// It sets `was_first` if it held a first launch.
bool launch_hold_begin(struct launch_hold *hold, const struct launch *launch, bool *was_first);
void launch_hold_release(struct launch_hold *hold, bool launched);

// Stops PC sampling when no held launch will do so: gpucollect is gone, tracing is off, or
// gpucollect wants the slot ended and the program is not launching. Call outside
// quiesce_enter_call.
void launch_hold_poll(struct launch_hold *hold);
// Waits for queued work, then stops PC sampling on all devices. Call outside quiesce_enter_call.
void launch_hold_end_pc_slots(struct launch_hold *hold);
// Forbids further holds. Returns true once no hold is under way and PC sampling is off. With
// `last_chance`, it waits for a hold to end and tries to stop PC sampling itself.
bool launch_hold_finish(struct launch_hold *hold, bool last_chance);
// Call when a context is about to be destroyed. It stops any PC sampling there.
void launch_hold_forget_context(struct launch_hold *hold, CUcontext context);

#endif
