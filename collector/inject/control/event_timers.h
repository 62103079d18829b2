// Takes the holds out of what the program's event timers read.
//
// Only time in which a hold kept a drained GPU idle is taken out, since at any other time another
// stream may have been doing the work that was timed. Each such gap is marked by an event of our
// own, which places it between the program's events without any record of those being kept.
#ifndef COLLECTOR_INJECT_CONTROL_EVENT_TIMERS_H
#define COLLECTOR_INJECT_CONTROL_EVENT_TIMERS_H

#include "collector/cuda/loader.h"

#include <pthread.h>
#include <stdatomic.h>

// Older gaps are forgotten.
enum { REMEMBERED_GAPS = 256 };

// The owner initializes the mutex. The rest starts as zeroes.
struct event_timers {
  atomic_bool in_use; // the program has created an event that can be timed
  atomic_bool unsafe; // a context could be destroyed without our knowing
  pthread_mutex_t lock;
  struct idle_gap {
    CUcontext context; // nullptr once it is destroyed
    CUevent mark;
    int64_t marked_ns;
    struct span span; // relative to the mark
  } gaps[REMEMBERED_GAPS];
  size_t gap_count;
  bool is_open;
};

// Call when `context` has been drained, while other threads are still blocked.
void event_timers_open_gap(struct event_timers *timers, CUcontext context);
// Call as the program goes on, with the time from which the hold has kept the GPU idle. It does
// nothing unless a gap is open.
void event_timers_close_gap(struct event_timers *timers, int64_t idle_since_ns);
// Call with the answer of a successful cuEventElapsedTime.
void event_timers_correct(struct event_timers *timers, CUevent start, float *milliseconds);
void event_timers_forget_context(struct event_timers *timers, CUcontext context);

#endif
