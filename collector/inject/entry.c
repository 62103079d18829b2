// Where the driver enters the library, from inside the program's cuInit, and where it is left.
#include "collector/cuda/loader.h"
#include "collector/inject/connection.h"
#include "collector/inject/control/launch_hold.h"
#include "collector/inject/control/quiesce.h"
#include "collector/inject/flush_thread.h"
#include "collector/inject/profile/module_cache.h"
#include "collector/inject/profile/replay_safety.h"
#include "collector/inject/trace/activity.h"
#include "collector/inject/trace/activity_buffers.h"
#include "collector/inject/trace/capture_window.h"
#include "collector/inject/trace/driver_callbacks.h"
#include "collector/inject/trace/subscription.h"
#include "collector/inject/trace/torch_profiler.h"
#include "collector/protocol/rank_env.h"
#include "collector/protocol/record_clock.h"

#include <errno.h>
#include <stdatomic.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#define BYE_TIMEOUT (5 * SECOND)
#define TEARDOWN_TIMEOUT (2 * SECOND)
#define EXIT_TIMEOUT (10 * SECOND)
// A signal handler may call exit in the middle of a driver call, which then never ends.
#define INTERRUPTED_EXIT_TIMEOUT (2 * SECOND)

int InitializeInjection(void);

static _Atomic int64_t exit_ns;

static void say_bye(void) {
  connection_put(MESSAGE_BYE, &(struct bye_message){0}, NULL);
  // A launcher that has stalled is not waited for by a flush, but gets this one chance more.
  for (int64_t deadline_ns = clock_steady_ns() + BYE_TIMEOUT;
       !connection_flush(MILLISECOND) && connection_is_open() && clock_steady_ns() < deadline_ns;)
    clock_sleep(MILLISECOND);
}

// False once nothing more will be recorded, and the work that was traced has ended.
static bool tend(void) {
  int64_t now_ns = record_clock_ns();
  capture_window_update(now_ns, UNKNOWN);
  launch_hold_poll();
  bool past =
      capture_window_is_past(now_ns) &&
      (activity_buffers_all_returned() || capture_window_is_past(now_ns - LAST_WORK_TIMEOUT));
  return (connection_is_open() && !past) || !launch_hold_finish(false);
}

// Unless the program is exiting, it goes on with nothing of ours in its way.
static void leave(void) {
  bool exiting = exit_ns;
  driver_callbacks_finish();
  launch_hold_finish(true);
  if (!exiting) activity_stop();
  activity_flush(true);
  if (exiting) connection_pause(PAUSE_SETUP, exit_ns, record_clock_ns());
  capture_window_finish();
  say_bye();
  if (exiting) return;
  subscription_stop();
  connection_close();
}

static void on_exit_traced(void) {
  if (connection_is_inherited()) return;
  exit_ns = record_clock_ns();
  quiesce_announce_exit(INT64_MAX);
  flush_thread_stop(driver_callbacks_in_call() ? INTERRUPTED_EXIT_TIMEOUT : EXIT_TIMEOUT);
  quiesce_announce_exit(clock_steady_ns() + TEARDOWN_TIMEOUT);
}

static struct hello_message introduction(void) {
  return (struct hello_message){cupti_in_use.version,
                                driver.cuDriverGetVersion ? loader_driver_version() : UNKNOWN,
                                rank_env_read().rank};
}

static void attach(const char *mode) {
  int64_t start_ns = record_clock_ns();
  struct error fault, unreachable;
  enum cupti_use use = strcmp(mode, MODE_TIMELINE_ONLY) ? FOR_PC_SAMPLING : FOR_TRACING;
  bool loaded = loader_load_driver(&fault) && loader_load_cupti(use, &fault);
  struct hello_message hello = introduction();
  if (!connection_open(&hello, &unreachable)) {
    fprintf(stderr, "gpucollect: %s (pid %d) is not recorded: %s\n", program_invocation_short_name,
            getpid(), unreachable.text);
    return;
  }
  if (loaded)
    connection_put(MESSAGE_CUPTI, &(struct cupti_message){cupti_in_use.version}, cupti_in_use.path);
  if (!strcmp(mode, MODE_DEEP)) replay_safety_starting_helpers(true);
  // Subscribing comes first: if another profiler is active, its buffers must stay its own.
  bool subscribed = loaded && driver_callbacks_start(mode, &fault);
  if (!subscribed || !activity_start(&fault) || !capture_window_begin(&fault)) {
    connection_note(NOTE_LOST, "The GPU work of %s could not be traced: %s.",
                    program_invocation_short_name, fault.text);
    if (subscribed) activity_stop(), subscription_stop();
    replay_safety_starting_helpers(false); // Otherwise at the end of cuInit.
    say_bye();
    connection_close();
    return;
  }
  module_cache_watch();
  torch_profiler_find();
  flush_thread_start(tend, leave);
  atexit(on_exit_traced);
  connection_pause(PAUSE_SETUP, start_ns, record_clock_ns());
  connection_flush(0);
}

// It always reports success, since a failure of ours must not become one of the program's.
int InitializeInjection(void) {
  static atomic_flag entered = ATOMIC_FLAG_INIT;
  if (!getenv(ENV_SOCKET) || atomic_flag_test_and_set(&entered)) return 1;
  int saved_errno = errno;
  const char *mode = getenv(ENV_MODE) ?: MODE_DEFAULT;
  connection_prepare();
  if (capture_window_plan(!strcmp(mode, MODE_LIGHT)))
    attach(mode);
  else
    connection_close();
  errno = saved_errno;
  return 1;
}
