// Decides when a capture window is due. One thread at a time switches tracing, and the others go on
// without waiting for it.
#include "collector/inject/trace/capture_window.h"

#include "collector/protocol/record_clock.h"
#include "schema/base/hash.h"

// A light-mode window is long enough for a dozen steps of most programs. The off periods vary at
// random, so that the windows cannot lock onto a cycle in the program.
#define LIGHT_WINDOW (500 * MILLISECOND)
#define SHORTEST_OFF_PERIOD (4 * SECOND)
#define LONGEST_OFF_PERIOD (7 * SECOND)
// The first off periods are each half as long as the next, so that a short run has several windows.
enum { EARLY_OFF_PERIODS = 3 };
// A first launch gets a window of its own as long as the total traced time stays within this
// allowance plus this share of the run.
#define LIGHT_ALLOWANCE (5 * SECOND)
#define LIGHT_ALLOWANCE_SHARE 0.15

bool capture_window_plan(struct capture_window *window, const struct settings_message *settings) {
  window->plan = settings->plan;
  window->is_light = settings->light;
  window->has_capture_windows = settings->has_capture_windows;
  window->profiler_start_ns = UNKNOWN;
  window->began_ns = record_clock_ns();
  return !capture_window_is_past(window, window->began_ns);
}

bool capture_window_begin(struct capture_window *window, struct error *error) {
  window->epoch = !window->has_capture_windows;
  return window->has_capture_windows || activity_switch(window->activity, true, error);
}

int64_t capture_window_epoch(struct capture_window *window) { return window->epoch; }

bool capture_window_is_open(struct capture_window *window) { return window->epoch & 1; }

bool capture_window_is_past(struct capture_window *window, int64_t now_ns) {
  return now_ns >= window->plan.until_ns;
}

static bool is_planned(struct capture_window *window, int64_t now_ns) {
  return !window->finished && connection_is_open(window->connection) &&
         now_ns >= window->plan.from_ns && !capture_window_is_past(window, now_ns) &&
         (!window->plan.by_calls || window->profiler_start_ns != UNKNOWN);
}

bool capture_window_takes_requests(struct capture_window *window, int64_t now_ns) {
  return window->is_light && is_planned(window, now_ns);
}

static bool is_due(struct capture_window *window, int64_t now_ns) {
  if (!is_planned(window, now_ns)) return false;
  if (!window->is_light) return true;
  return capture_window_is_open(window)
             ? now_ns < window->light_until_ns || pc_sampling_running(window->pc_sampling)
             : now_ns >= window->light_from_ns;
}

static void switch_activity(struct capture_window *window, bool on) {
  struct error error;
  if (!activity_switch(window->activity, on, &error))
    connection_note(window->connection, on ? NOTE_LOST : NOTE_OTHER,
                    "Tracing could not be turned %s: %s.", on ? "on" : "off", error.text);
}

// If no untraced work is queued, the GPU has been idle since the window became due, so the window
// can start then.
static void open_window(struct capture_window *window, int64_t now_ns, int64_t correlation) {
  int64_t idle_ns = window->idle_since_ns,
          due_ns = MAX(MAX(window->plan.from_ns, window->profiler_start_ns), window->light_from_ns);
  connection_put(
      window->connection, MESSAGE_CAPTURE_WINDOW,
      &(struct capture_window_message){true, idle_ns == UNKNOWN ? UNKNOWN : MAX(idle_ns, due_ns),
                                       correlation, atomic_exchange(&window->skipped_calls, 0)},
      nullptr);
  switch_activity(window, true);
  window->opened_ns = now_ns;
  window->light_until_ns = now_ns + LIGHT_WINDOW;
  window->epoch++;
  if (window->epoch > 1)
    connection_pause(window->connection, PAUSE_SETUP, now_ns, record_clock_ns());
}

static void close_window(struct capture_window *window, int64_t now_ns) {
  window->epoch++;
  switch_activity(window, false);
  window->idle_since_ns = 0;
  window->traced_ns += now_ns - window->opened_ns;
  int64_t off_ns = SHORTEST_OFF_PERIOD + (int64_t)(hash_step(0, (uint64_t)now_ns) %
                                                   (LONGEST_OFF_PERIOD - SHORTEST_OFF_PERIOD));
  if (window->is_light)
    window->light_from_ns = now_ns + (off_ns >> MAX(EARLY_OFF_PERIODS + 1 - window->epoch / 2, 0));
  connection_put(window->connection, MESSAGE_CAPTURE_WINDOW,
                 &(struct capture_window_message){false, MIN(now_ns, window->plan.until_ns)},
                 nullptr);
}

void capture_window_update(struct capture_window *window, int64_t now_ns, int64_t correlation) {
  if (!window->has_capture_windows || is_due(window, now_ns) == capture_window_is_open(window) ||
      atomic_flag_test_and_set(&window->switching))
    return;
  // Another thread may have switched after the caller read the clock.
  now_ns = record_clock_ns();
  bool due = is_due(window, now_ns);
  if (capture_window_is_open(window) && !due)
    close_window(window, now_ns);
  else if (!capture_window_is_open(window) && due && correlation != UNKNOWN)
    open_window(window, now_ns, correlation);
  atomic_flag_clear(&window->switching);
}

void capture_window_profiler_call(struct capture_window *window, bool start, int64_t now_ns) {
  if (window->plan.by_calls && start == (window->profiler_start_ns == UNKNOWN))
    window->profiler_start_ns = start ? now_ns : UNKNOWN;
}

void capture_window_request(struct capture_window *window, int64_t now_ns, int64_t correlation) {
  int64_t spent_ns =
      window->traced_ns + (capture_window_is_open(window) ? now_ns - window->opened_ns : 0);
  if (!window->is_light || (double)(spent_ns - LIGHT_ALLOWANCE) >
                               LIGHT_ALLOWANCE_SHARE * (double)(now_ns - window->began_ns))
    return;
  window->light_until_ns = now_ns + LIGHT_WINDOW;
  window->light_from_ns = MIN(window->light_from_ns, now_ns);
  capture_window_update(window, now_ns, correlation);
}

void capture_window_count_launch(struct capture_window *window) {
  window->skipped_calls++;
  atomic_store_explicit(&window->idle_since_ns, UNKNOWN, memory_order_relaxed);
}

void capture_window_count_sync(struct capture_window *window, int64_t end_ns) {
  window->idle_since_ns = end_ns;
}

void capture_window_finish(struct capture_window *window) {
  window->finished = true;
  capture_window_update(window, record_clock_ns(), UNKNOWN);
  if (window->has_capture_windows)
    connection_put(window->connection, MESSAGE_CAPTURE_WINDOW,
                   &(struct capture_window_message){false, UNKNOWN, 0, window->skipped_calls},
                   nullptr);
}
