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

#define FAREWELL_PATIENCE (5 * SECOND)
#define TEARDOWN_PATIENCE (2 * SECOND)
#define EXIT_PATIENCE (10 * SECOND)
// A signal handler may call exit in the middle of a driver call, which then never ends.
#define INTERRUPTED_EXIT_PATIENCE (2 * SECOND)

int InitializeInjection(void);

static _Atomic int64_t exit_ns;

static void say_bye(void) {
  link_put(MESSAGE_BYE, &(struct bye_message){0}, NULL);
  // A launcher that has stalled is not waited for by a flush, but gets this one chance more.
  for (int64_t deadline_ns = clock_steady_ns() + FAREWELL_PATIENCE;
       !link_flush(MILLISECOND) && link_is_open() && clock_steady_ns() < deadline_ns;)
    clock_sleep(MILLISECOND);
}

// False once nothing more will be recorded, and the work that was traced has ended.
static bool tend(void) {
  int64_t now_ns = clock_record_ns();
  window_update(now_ns, UNKNOWN);
  hold_tend();
  bool past =
      window_is_past(now_ns) && (buffers_all_back() || window_is_past(now_ns - LAST_WORK_PATIENCE));
  return (link_is_open() && !past) || !hold_finish(false);
}

// Unless the program is exiting, it goes on with nothing of ours in its way.
static void leave(void) {
  bool exiting = exit_ns;
  calls_finish();
  hold_finish(true);
  if (!exiting) activity_stop();
  activity_flush(true);
  if (exiting) link_pause(PAUSE_SETUP, exit_ns, clock_record_ns());
  window_finish();
  say_bye();
  if (exiting) return;
  subscription_stop();
  link_close();
}

static void on_exit_traced(void) {
  if (link_is_inherited()) return;
  exit_ns = clock_record_ns();
  gate_announce_exit(INT64_MAX);
  flusher_stop(calls_under_way() ? INTERRUPTED_EXIT_PATIENCE : EXIT_PATIENCE);
  gate_announce_exit(clock_steady_ns() + TEARDOWN_PATIENCE);
}

static struct hello_message introduction(void) {
  return (struct hello_message){cupti_in_use.version,
                                driver.cuDriverGetVersion ? nvidia_driver_version() : UNKNOWN,
                                rank_find().rank};
}

static void attach(const char *mode) {
  int64_t start_ns = clock_record_ns();
  struct error fault, unreachable;
  enum cupti_use use = strcmp(mode, MODE_TIMELINE_ONLY) ? FOR_STALLS : FOR_TRACING;
  bool loaded = nvidia_load_driver(&fault) && nvidia_load_cupti(use, &fault);
  struct hello_message hello = introduction();
  if (!link_open(&hello, &unreachable)) {
    fprintf(stderr, "gpucollect: %s (pid %d) is not recorded: %s\n", program_invocation_short_name,
            getpid(), unreachable.text);
    return;
  }
  if (loaded)
    link_put(MESSAGE_CUPTI, &(struct cupti_message){cupti_in_use.version}, cupti_in_use.path);
  if (!strcmp(mode, MODE_DEEP)) exposure_starting_helpers(true);
  // Subscribing comes first: if another profiler is active, its buffers must stay its own.
  bool subscribed = loaded && calls_start(mode, &fault);
  if (!subscribed || !activity_start(&fault) || !window_begin(&fault)) {
    link_note(NOTE_LOST, "The GPU work of %s could not be traced: %s.",
              program_invocation_short_name, fault.text);
    if (subscribed) activity_stop(), subscription_stop();
    exposure_starting_helpers(false); // Otherwise at the end of cuInit.
    say_bye();
    link_close();
    return;
  }
  cubins_watch();
  torch_profiler_find();
  flusher_start(tend, leave);
  atexit(on_exit_traced);
  link_pause(PAUSE_SETUP, start_ns, clock_record_ns());
  link_flush(0);
}

// It always reports success, since a failure of ours must not become one of the program's.
int InitializeInjection(void) {
  static atomic_flag entered = ATOMIC_FLAG_INIT;
  if (!getenv(ENV_SOCKET) || atomic_flag_test_and_set(&entered)) return 1;
  int saved_errno = errno;
  const char *mode = getenv(ENV_MODE) ?: MODE_DEFAULT;
  link_prepare();
  if (window_plan(!strcmp(mode, MODE_LIGHT)))
    attach(mode);
  else
    link_close();
  errno = saved_errno;
  return 1;
}
