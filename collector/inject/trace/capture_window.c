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
#define SHORTEST_REST (4 * SECOND)
#define LONGEST_REST (7 * SECOND)
enum { EARLY_RESTS = 3 }; // each half as long as the next, so that a short run has several windows
// New kernels get windows of their own while all windows stay within this, plus a share of the run.
#define LIGHT_ALLOWANCE (5 * SECOND)
#define LIGHT_ALLOWANCE_SHARE 0.15

static struct window_plan plan;
static bool is_light, has_windows;
static int64_t began_ns;

static atomic_flag switching = ATOMIC_FLAG_INIT;
static atomic_bool finished;
static _Atomic int64_t epoch, skipped_calls;
static _Atomic int64_t requested_ns = UNKNOWN;
static _Atomic int64_t quiet_ns; // since when no untraced work has been queued, or UNKNOWN
static _Atomic int64_t light_from_ns, light_until_ns, opened_ns, traced_ns;

bool window_plan(bool light) {
  char *numbers = getenv(ENV_WINDOW);
  plan = WHOLE_RUN;
  if (numbers) {
    plan.from_ns = strtoll(numbers, &numbers, 10);
    plan.until_ns = strtoll(numbers, &numbers, 10);
    plan.by_calls = strtoll(numbers, &numbers, 10);
  }
  is_light = light;
  has_windows = numbers;
  began_ns = clock_record_ns();
  return !window_is_past(began_ns);
}

bool window_begin(struct error *error) {
  epoch = !has_windows;
  return has_windows || activity_switch(true, error);
}

int64_t window_epoch(void) { return epoch; }

bool window_is_past(int64_t now_ns) { return now_ns >= plan.until_ns; }

static bool is_planned(int64_t now_ns) {
  return !finished && link_is_open() && now_ns >= plan.from_ns && !window_is_past(now_ns) &&
         (!plan.by_calls || requested_ns != UNKNOWN);
}

bool window_takes_invitations(int64_t now_ns) { return is_light && is_planned(now_ns); }

static bool is_due(int64_t now_ns) {
  if (!is_planned(now_ns)) return false;
  if (!is_light) return true;
  return window_is_open() ? now_ns < light_until_ns || stalls_running() : now_ns >= light_from_ns;
}

static void switch_activity(bool on) {
  struct error error;
  if (!activity_switch(on, &error))
    link_note(on ? NOTE_LOST : NOTE_OTHER, "Tracing could not be turned %s: %s.", on ? "on" : "off",
              error.text);
}

// With nothing queued, the GPU has been known to be idle since the window fell due.
static void open_window(int64_t now_ns, int64_t correlation) {
  int64_t quiet = quiet_ns, due_ns = MAX(MAX(plan.from_ns, requested_ns), light_from_ns);
  link_put(MESSAGE_WINDOW,
           &(struct window_message){true, quiet == UNKNOWN ? UNKNOWN : MAX(quiet, due_ns),
                                    correlation, atomic_exchange(&skipped_calls, 0)},
           NULL);
  switch_activity(true);
  opened_ns = now_ns;
  light_until_ns = now_ns + LIGHT_WINDOW;
  epoch++;
  if (epoch > 1) link_pause(PAUSE_SETUP, now_ns, clock_record_ns());
}

static void close_window(int64_t now_ns) {
  epoch++;
  switch_activity(false);
  quiet_ns = 0;
  traced_ns += now_ns - opened_ns;
  int64_t rest_ns =
      SHORTEST_REST + (int64_t)(hash_step(0, (uint64_t)now_ns) % (LONGEST_REST - SHORTEST_REST));
  if (is_light) light_from_ns = now_ns + (rest_ns >> MAX(EARLY_RESTS + 1 - epoch / 2, 0));
  link_put(MESSAGE_WINDOW, &(struct window_message){false, MIN(now_ns, plan.until_ns)}, NULL);
}

void window_update(int64_t now_ns, int64_t correlation) {
  if (!has_windows || is_due(now_ns) == window_is_open() || atomic_flag_test_and_set(&switching))
    return;
  now_ns = clock_record_ns(); // Another thread may have switched at a later time than ours.
  bool due = is_due(now_ns);
  if (window_is_open() && !due)
    close_window(now_ns);
  else if (!window_is_open() && due && correlation != UNKNOWN)
    open_window(now_ns, correlation);
  atomic_flag_clear(&switching);
}

void window_request(bool start, int64_t now_ns) {
  if (plan.by_calls && start == (requested_ns == UNKNOWN)) requested_ns = start ? now_ns : UNKNOWN;
}

void window_invite(int64_t now_ns, int64_t correlation) {
  int64_t spent_ns = traced_ns + (window_is_open() ? now_ns - opened_ns : 0);
  if (!is_light ||
      (double)(spent_ns - LIGHT_ALLOWANCE) > LIGHT_ALLOWANCE_SHARE * (double)(now_ns - began_ns))
    return;
  light_until_ns = now_ns + LIGHT_WINDOW;
  light_from_ns = MIN(light_from_ns, now_ns);
  window_update(now_ns, correlation);
}

void window_count_launch(void) {
  skipped_calls++;
  atomic_store_explicit(&quiet_ns, UNKNOWN, memory_order_relaxed);
}

void window_count_sync(int64_t end_ns) { quiet_ns = end_ns; }

void window_finish(void) {
  finished = true;
  window_update(clock_record_ns(), UNKNOWN);
  if (has_windows)
    link_put(MESSAGE_WINDOW, &(struct window_message){false, UNKNOWN, 0, skipped_calls}, NULL);
}
