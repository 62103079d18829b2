// Assigns one GPU's profiling hardware to the PM sampler, to PC sampling in one process, or to
// nobody. PM and PC sampling must never be enabled at once, or CUPTI loses every kernel record.
//
// It is a pure state machine: it reads no clock and does no I/O, so tests can simulate whole runs.
#ifndef COLLECTOR_SCHEDULER_SCHEDULER_H
#define COLLECTOR_SCHEDULER_SCHEDULER_H

#include "collector/scheduler/actions.h"
#include "collector/scheduler/state.h"

enum scheduler_event_kind {
  ON_TICK,          // time has passed; this is the only event after which a message is sent
  ON_SAMPLER,       // the PM sampler has been read
  ON_NEW_CONTEXT,   // a process is creating a context
  ON_LAUNCH,        // it has made a launch call
  ON_KERNEL,        // a kernel's record has arrived
  ON_REQUEST,       // a held thread asks for a command
  ON_RESUME,        // the thread goes on, or PC sampling has stopped outside a hold
  ON_WINDOW_CLOSED, // the process has closed its capture window
  ON_PROCESS_GONE,
  ON_SECOND_RUN, // the program is about to run again, for its stalls
};

struct scheduler_event {
  enum scheduler_event_kind kind;
  int64_t process;
  union {
    struct {
      enum lock_answer lock;
      bool lock_is_due;
    } tick;
    struct {
      struct sampler_report report;
      int64_t new_samples;
    } sampler;
    int64_t correlation; // of a launch
    struct ended_kernel kernel;
    struct {
      struct request_message message;
      enum command_kind goal;
    } request;
    struct resume_message resume;
  };
};

struct scheduler scheduler_new(enum run_purpose purpose, int64_t began_ns);
void scheduler_free(struct scheduler *scheduler);

// True while a tick is wanted every millisecond. Otherwise one every 25 ms will do.
static inline bool scheduler_is_busy(const struct scheduler *scheduler) {
  return scheduler->holds.count || sampler_is(scheduler, PM_SAMPLER_SAMPLING) ||
         (scheduler->state == GPU_PM_SAMPLING && first_launch_is_running(scheduler));
}

// The time is on the monotonic clock, as are those in the event.
struct actions scheduler_step(struct scheduler *scheduler, const struct scheduler_event *event,
                              int64_t now_ns);

#endif
