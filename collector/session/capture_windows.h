// Maintains the trace's rows for one process's capture windows. The GPU runs behind the host, so
// each window is extended to cover all the work that was launched in it.
#ifndef COLLECTOR_SESSION_CAPTURE_WINDOWS_H
#define COLLECTOR_SESSION_CAPTURE_WINDOWS_H

#include "collector/session/session.h"

// All zeroes is a process that is traced throughout.
struct capture_windows {
  ARRAY(struct window_entry) entries;
};

// Closes the open window, and opens another if the message says so. Returns false when memory runs
// out.
bool capture_windows_switch(struct capture_windows *windows, struct session *session,
                            int64_t process, const struct capture_window_message *message,
                            int64_t now_ns);
// True if any time from `time_ns` until now has been traced.
bool capture_windows_traced_since(const struct capture_windows *windows,
                                  const struct session *session, int64_t time_ns);
// Marks the open window as containing a first launch.
void capture_windows_first_launch(const struct capture_windows *windows, struct session *session);
// These count a launch call, and a kernel or copy, in the window that its correlation id falls in.
void capture_windows_launch(const struct capture_windows *windows, struct session *session,
                            int64_t correlation);
void capture_windows_operation(const struct capture_windows *windows, struct session *session,
                               int64_t correlation, struct span span, bool is_kernel);
// Closes the last window if the process has not, and frees everything.
void capture_windows_finish(struct capture_windows *windows, struct session *session,
                            int64_t now_ns);

#endif
