// Turns tracing on and off for --delay, --duration, --profiler-calls and light mode. A capture
// window is an interval in which tracing is on. One opens only inside a driver call of the program,
// so that correlation ids tell which work belongs to it.
#ifndef COLLECTOR_INJECT_TRACE_CAPTURE_WINDOW_H
#define COLLECTOR_INJECT_TRACE_CAPTURE_WINDOW_H

#include "collector/inject/connection.h"
#include "collector/inject/profile/pc_sampling.h"
#include "collector/inject/trace/activity.h"
#include "collector/protocol/messages.h"
#include "schema/base/error.h"

#include <stdatomic.h>

// The owner sets the three pointers. The rest starts as zeroes.
struct capture_window {
  struct connection *connection;
  struct activity *activity;
  struct pc_sampling *pc_sampling;
  struct capture_plan plan;
  bool is_light, has_capture_windows;
  int64_t began_ns;

  atomic_flag switching;
  atomic_bool finished;
  _Atomic int64_t epoch, skipped_calls;
  _Atomic int64_t profiler_start_ns; // when cudaProfilerStart was called, or UNKNOWN if stopped
  _Atomic int64_t idle_since_ns;     // UNKNOWN while untraced work may be queued
  _Atomic int64_t light_from_ns, light_until_ns, opened_ns, traced_ns;
};

// Call this first. Returns false if the time to record has already passed.
bool capture_window_plan(struct capture_window *window, const struct settings_message *settings);
// Starts tracing, unless the plan has capture windows, which open later.
bool capture_window_begin(struct capture_window *window, struct error *error);

// The epoch is odd while tracing is on, and increases whenever tracing goes on or off.
int64_t capture_window_epoch(struct capture_window *window);
bool capture_window_is_open(struct capture_window *window);
// True if no capture window will open again.
bool capture_window_is_past(struct capture_window *window, int64_t now_ns);
// True if capture_window_request could open a window now.
bool capture_window_takes_requests(struct capture_window *window, int64_t now_ns);

// Opens or closes the window if that is due. Outside a driver call, `correlation` is UNKNOWN.
void capture_window_update(struct capture_window *window, int64_t now_ns, int64_t correlation);
// Call when the program calls cudaProfilerStart or cudaProfilerStop.
void capture_window_profiler_call(struct capture_window *window, bool start, int64_t now_ns);
// In light mode, opens or extends a window because there is something new to sample. It does
// nothing once the allowance for traced time is spent.
void capture_window_request(struct capture_window *window, int64_t now_ns, int64_t correlation);
// Call when an untraced launch, or an untraced sync, has returned.
void capture_window_count_launch(struct capture_window *window);
void capture_window_count_sync(struct capture_window *window, int64_t end_ns);
// If the plan has capture windows, closes the last one and reports the launches skipped since.
void capture_window_finish(struct capture_window *window);

#endif
