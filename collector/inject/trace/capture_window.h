// Turns tracing on and off: for --delay and --duration, the profiler calls, and light mode.
// A window opens only within one of the program's calls, so that it is known what work is in it.
#ifndef COLLECTOR_INJECT_TRACE_CAPTURE_WINDOW_H
#define COLLECTOR_INJECT_TRACE_CAPTURE_WINDOW_H

#include "collector/protocol/messages.h"
#include "schema/base/error.h"

// Reads the plan from the environment. False if its time has passed already.
bool capture_window_plan(bool light);
// Starts tracing, unless the plan has windows.
bool capture_window_begin(struct error *error);

// It is odd while tracing is on, and changes whenever that does.
int64_t capture_window_epoch(void);
static inline bool capture_window_is_open(void) { return capture_window_epoch() & 1; }
// No window will open again.
bool capture_window_is_past(int64_t now_ns);
// Whether capture_window_request could open one.
bool capture_window_takes_requests(int64_t now_ns);

// Opens or closes it as is due. Outside a call, `correlation` is UNKNOWN.
void capture_window_update(int64_t now_ns, int64_t correlation);
// cudaProfilerStart or Stop was called.
void capture_window_profiler_call(bool start, int64_t now_ns);
// In light mode, asks for a window from now on, since the samplers have something to see.
void capture_window_request(int64_t now_ns, int64_t correlation);
// A launch, or a sync, has returned that was not traced.
void capture_window_count_launch(void);
void capture_window_count_sync(int64_t end_ns);
// Closes it for good, where the plan has windows.
void capture_window_finish(void);

#endif
