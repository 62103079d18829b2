// Keeps the rows of the windows in which one process was traced. The GPU runs behind the host, so
// each is stretched to hold all the work that was launched in it.
#ifndef COLLECTOR_SESSION_CAPTURE_WINDOWS_H
#define COLLECTOR_SESSION_CAPTURE_WINDOWS_H

#include "collector/session/session.h"

// All zeroes is a process that is traced throughout.
struct capture_windows {
  ARRAY(struct window_entry) entries;
};

// False when memory runs out.
bool capture_windows_switch(struct capture_windows *windows, struct session *session,
                            int64_t process, const struct capture_window_message *message,
                            int64_t now_ns);
// Whether anything from this time on has been traced so far.
bool capture_windows_traced_since(const struct capture_windows *windows,
                                  const struct session *session, int64_t time_ns);
// Something is about to be launched for the first time.
void capture_windows_first_launch(const struct capture_windows *windows, struct session *session);
void capture_windows_launch(const struct capture_windows *windows, struct session *session,
                            int64_t correlation);
void capture_windows_operation(const struct capture_windows *windows, struct session *session,
                               int64_t correlation, struct span span, bool is_kernel);
// Closes the last, if the process has not, and frees everything.
void capture_windows_finish(struct capture_windows *windows, struct session *session,
                            int64_t now_ns);

#endif
