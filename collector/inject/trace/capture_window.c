// One thread at a time switches, and the others go on without waiting for it.
#include "collector/inject/trace/capture_window.h"

#include "collector/inject/connection.h"
#include "collector/inject/profile/pc_sampling.h"
#include "collector/inject/trace/activity.h"
#include "collector/protocol/record_clock.h"
#include "schema/base/hash.h"

#include <stdatomic.h>
#include <stdlib.h>

// A light window is long enough for a dozen steps of most programs. The rests vary, so that they
// cannot fall into step with anything.
#define LIGHT_WINDOW (500 * MILLISECOND)
#define SHORTEST_OFF_PERIOD (4 * SECOND)
#define LONGEST_OFF_PERIOD (7 * SECOND)
enum {
  EARLY_OFF_PERIODS = 3
}; // each half as long as the next, so that a short run has several windows
// New kernels get windows of their own while all windows stay within this, plus a share of the run.
#define LIGHT_ALLOWANCE (5 * SECOND)
#define LIGHT_ALLOWANCE_SHARE 0.15

static struct capture_plan plan;
static bool is_light, has_capture_windows;
static int64_t began_ns;

static atomic_flag switching = ATOMIC_FLAG_INIT;
static atomic_bool finished;
static _Atomic int64_t epoch, skipped_calls;
static _Atomic int64_t profiler_start_ns = UNKNOWN;
static _Atomic int64_t idle_since_ns; // since when no untraced work has been queued, or UNKNOWN
static _Atomic int64_t light_from_ns, light_until_ns, opened_ns, traced_ns;

bool capture_window_plan(bool light) {
  char *numbers = getenv(ENV_WINDOW);
  plan = WHOLE_RUN;
  if (numbers) {
    plan.from_ns = strtoll(numbers, &numbers, 10);
    plan.until_ns = strtoll(numbers, &numbers, 10);
    plan.by_calls = strtoll(numbers, &numbers, 10);
  }
  is_light = light;
  has_capture_windows = numbers;
  began_ns = record_clock_ns();
  return !capture_window_is_past(began_ns);
}

bool capture_window_begin(struct error *error) {
  epoch = !has_capture_windows;
  return has_capture_windows || activity_switch(true, error);
}

int64_t capture_window_epoch(void) { return epoch; }

bool capture_window_is_past(int64_t now_ns) { return now_ns >= plan.until_ns; }

static bool is_planned(int64_t now_ns) {
  return !finished && connection_is_open() && now_ns >= plan.from_ns &&
         !capture_window_is_past(now_ns) && (!plan.by_calls || profiler_start_ns != UNKNOWN);
}

bool capture_window_takes_requests(int64_t now_ns) { return is_light && is_planned(now_ns); }

static bool is_due(int64_t now_ns) {
  if (!is_planned(now_ns)) return false;
  if (!is_light) return true;
  return capture_window_is_open() ? now_ns < light_until_ns || pc_sampling_running()
                                  : now_ns >= light_from_ns;
}

static void switch_activity(bool on) {
  struct error error;
  if (!activity_switch(on, &error))
    connection_note(on ? NOTE_LOST : NOTE_OTHER, "Tracing could not be turned %s: %s.",
                    on ? "on" : "off", error.text);
}

// With nothing queued, the GPU has been known to be idle since the window fell due.
static void open_window(int64_t now_ns, int64_t correlation) {
  int64_t idle_ns = idle_since_ns,
          due_ns = MAX(MAX(plan.from_ns, profiler_start_ns), light_from_ns);
  connection_put(
      MESSAGE_CAPTURE_WINDOW,
      &(struct capture_window_message){true, idle_ns == UNKNOWN ? UNKNOWN : MAX(idle_ns, due_ns),
                                       correlation, atomic_exchange(&skipped_calls, 0)},
      NULL);
  switch_activity(true);
  opened_ns = now_ns;
  light_until_ns = now_ns + LIGHT_WINDOW;
  epoch++;
  if (epoch > 1) connection_pause(PAUSE_SETUP, now_ns, record_clock_ns());
}

static void close_window(int64_t now_ns) {
  epoch++;
  switch_activity(false);
  idle_since_ns = 0;
  traced_ns += now_ns - opened_ns;
  int64_t off_ns = SHORTEST_OFF_PERIOD + (int64_t)(hash_step(0, (uint64_t)now_ns) %
                                                   (LONGEST_OFF_PERIOD - SHORTEST_OFF_PERIOD));
  if (is_light) light_from_ns = now_ns + (off_ns >> MAX(EARLY_OFF_PERIODS + 1 - epoch / 2, 0));
  connection_put(MESSAGE_CAPTURE_WINDOW,
                 &(struct capture_window_message){false, MIN(now_ns, plan.until_ns)}, NULL);
}

void capture_window_update(int64_t now_ns, int64_t correlation) {
  if (!has_capture_windows || is_due(now_ns) == capture_window_is_open() ||
      atomic_flag_test_and_set(&switching))
    return;
  now_ns = record_clock_ns(); // Another thread may have switched at a later time than ours.
  bool due = is_due(now_ns);
  if (capture_window_is_open() && !due)
    close_window(now_ns);
  else if (!capture_window_is_open() && due && correlation != UNKNOWN)
    open_window(now_ns, correlation);
  atomic_flag_clear(&switching);
}

void capture_window_profiler_call(bool start, int64_t now_ns) {
  if (plan.by_calls && start == (profiler_start_ns == UNKNOWN))
    profiler_start_ns = start ? now_ns : UNKNOWN;
}

void capture_window_request(int64_t now_ns, int64_t correlation) {
  int64_t spent_ns = traced_ns + (capture_window_is_open() ? now_ns - opened_ns : 0);
  if (!is_light ||
      (double)(spent_ns - LIGHT_ALLOWANCE) > LIGHT_ALLOWANCE_SHARE * (double)(now_ns - began_ns))
    return;
  light_until_ns = now_ns + LIGHT_WINDOW;
  light_from_ns = MIN(light_from_ns, now_ns);
  capture_window_update(now_ns, correlation);
}

void capture_window_count_launch(void) {
  skipped_calls++;
  atomic_store_explicit(&idle_since_ns, UNKNOWN, memory_order_relaxed);
}

void capture_window_count_sync(int64_t end_ns) { idle_since_ns = end_ns; }

void capture_window_finish(void) {
  finished = true;
  capture_window_update(record_clock_ns(), UNKNOWN);
  if (has_capture_windows)
    connection_put(MESSAGE_CAPTURE_WINDOW,
                   &(struct capture_window_message){false, UNKNOWN, 0, skipped_calls}, NULL);
}
