// Watches the program's driver calls through CUPTI's callbacks. It records them, counts them for
// quiesce, and holds launches for gpucollect.
#ifndef COLLECTOR_INJECT_TRACE_DRIVER_CALLBACKS_H
#define COLLECTOR_INJECT_TRACE_DRIVER_CALLBACKS_H

#include "collector/inject/connection.h"
#include "collector/inject/control/launch_hold.h"
#include "collector/inject/control/quiesce.h"
#include "collector/inject/devices.h"
#include "collector/inject/profile/pc_sampling.h"
#include "collector/inject/profile/replay_safety.h"
#include "collector/inject/sites/sites.h"
#include "collector/inject/trace/activity.h"
#include "collector/inject/trace/capture_window.h"
#include "collector/inject/trace/driver_api_table.h"
#include "collector/inject/trace/graphs.h"
#include "collector/inject/trace/torch_profiler.h"
#include "schema/base/error.h"

#include <stdatomic.h>

// This leaves room for the callback ids of CUPTI releases that are newer than the build's headers.
enum { MAX_CALLBACK_ID = 2048 };

// The owner sets the pointers of the first group. The rest starts as zeroes.
struct driver_callbacks {
  struct connection *connection;
  struct activity *activity;
  struct capture_window *window;
  struct devices *devices;
  struct event_timers *timers;
  struct graphs *graphs;
  struct launch_hold *hold;
  struct pc_sampling *pc_sampling;
  struct quiesce *quiesce;
  struct replay_safety *safety;
  struct sites *sites;
  struct torch_profiler *torch_profiler;

  // The compiler may read these as one word, so they must not lie next to the atomic flags.
  bool sampling, deep, watches_overlap;
  CUpti_SubscriberHandle subscriber;
  const struct driver_api_rule *rules[MAX_CALLBACK_ID]; // nullptr for a call that is not watched
  _Atomic int64_t names[MAX_CALLBACK_ID]; // the id of each call's name plus 1, or 0 until sent
  atomic_bool finished, several_contexts, several_queues;
  _Atomic uint64_t first_queue; // a hash of the first launch's thread and stream, or 0
  _Atomic int64_t syncs;
  _Atomic(CUcontext) latest_context;
  atomic_flag noted_late_launch;
};

// Subscribes to CUPTI. On failure, CUPTI is left as it was.
bool driver_callbacks_start(struct driver_callbacks *callbacks,
                            const struct settings_message *settings, struct error *error);
// The subscription alone: `callback` gets every driver call that has a rule, with `callbacks` as
// its user pointer. A benchmark uses this to measure CUPTI's own cost.
bool driver_callbacks_subscribe(struct driver_callbacks *callbacks, CUpti_CallbackFunc callback,
                                struct error *error);
// No hold may be under way.
void driver_callbacks_unsubscribe(struct driver_callbacks *callbacks);
// Call before the last flush. A later launch gets a note, since its record will not be sent.
void driver_callbacks_finish(struct driver_callbacks *callbacks);

// The first makes the callbacks ignore the calling thread's driver calls from now on. The second is
// true while the calling thread is inside a watched call.
void driver_callbacks_ignore_thread(void);
bool driver_callbacks_in_call(void);

#endif
