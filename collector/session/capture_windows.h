// Keeps the rows of the windows in which one process was traced. The GPU runs behind the host, so
// each is stretched to hold all the work that was launched in it.
#ifndef COLLECTOR_SESSION_CAPTURE_WINDOWS_H
#define COLLECTOR_SESSION_CAPTURE_WINDOWS_H

#include "collector/session/session.h"

// All zeroes is a process that is traced throughout.
struct windows {
  ARRAY(struct window_entry) entries;
};

// False when memory runs out.
bool windows_switch(struct windows *windows, struct recording *recording, int64_t process,
                    const struct window_message *message, int64_t now_ns);
// Whether anything from this time on has been traced so far.
bool windows_hold(const struct windows *windows, const struct recording *recording,
                  int64_t time_ns);
// Something is about to be launched for the first time.
void windows_novelty(const struct windows *windows, struct recording *recording);
void windows_launch(const struct windows *windows, struct recording *recording,
                    int64_t correlation);
void windows_operation(const struct windows *windows, struct recording *recording,
                       int64_t correlation, struct span span, bool is_kernel);
// Closes the last, if the process has not, and frees everything.
void windows_finish(struct windows *windows, struct recording *recording, int64_t now_ns);

#endif
