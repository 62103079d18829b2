// Brings a context to rest, which the stall sampler needs in order to start or stop.
//
// A sync would do it, but would hang two kernels that wait for each other and would break a stream
// capture. So every driver call that adds work or changes resources passes a gate. One thread
// closes it, lets the calls inside leave, and polls for the GPU to fall idle. Each wait has a
// deadline, at which the gate opens again and the hand-over is skipped.
#ifndef COLLECTOR_INJECT_CONTROL_QUIESCE_H
#define COLLECTOR_INJECT_CONTROL_QUIESCE_H

#include "collector/cuda/loader.h"

#include <stdatomic.h>

// All zeroes is a valid start.
struct quiesce {
  atomic_int calls_in_flight, captures;
  atomic_bool blocking, blocking_without_timeout;
  _Atomic int64_t waiting_since_ns;
  _Atomic int64_t exit_wait_until_ns; // on the monotonic clock, or 0 unless the process is exiting
};

void quiesce_enter_call(struct quiesce *quiesce);
void quiesce_leave_call(struct quiesce *quiesce);

// Call from inside the gate, with 1 when a stream capture begins and -1 when one ends.
void quiesce_count_capture(struct quiesce *quiesce, int change);
bool quiesce_capturing(struct quiesce *quiesce);

// If true, `context` is idle and stays so until quiesce_release. If false, the gate is open.
// The caller must be outside the gate, and only one thread at a time may call.
bool quiesce_drain(struct quiesce *quiesce, CUcontext context, int64_t timeout_ns);
void quiesce_release(struct quiesce *quiesce);
// When the first thread began to wait during the latest drain, or 0 if none did.
int64_t quiesce_waited_since_ns(struct quiesce *quiesce);
// The process is exiting. A launch from another thread can crash while CUDA is torn down, and our
// delays would tip that race, so those wait in quiesce_wait_for_exit until the process is gone. It
// may yet join them, so they wait only until this time.
void quiesce_announce_exit(struct quiesce *quiesce, struct deadline until);
void quiesce_wait_for_exit(struct quiesce *quiesce);
// Until it opens, calls wait without a deadline: work that slipped in would be corrupted.
void quiesce_block_without_timeout(struct quiesce *quiesce);
// For the thread that has closed the gate. False if the context is still busy at the deadline.
bool quiesce_await_idle(CUcontext context, struct deadline deadline);

#endif
