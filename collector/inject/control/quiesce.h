// Makes a context idle and keeps it so, which PC sampling needs in order to start or stop.
//
// cuCtxSynchronize would deadlock two kernels that wait for each other, and would break a stream
// capture. Instead, every driver call that adds work or changes resources is counted while it is in
// flight. A drain blocks new calls, waits for those in flight to return, and polls until the GPU is
// idle. If that times out, the calls are unblocked and the sampler switch is skipped.
#ifndef COLLECTOR_INJECT_CONTROL_QUIESCE_H
#define COLLECTOR_INJECT_CONTROL_QUIESCE_H

#include "collector/cuda/loader.h"

#include <stdatomic.h>

// All zeroes is a valid start.
struct quiesce {
  atomic_int calls_in_flight, captures;
  atomic_bool blocking, blocking_without_timeout;
  _Atomic int64_t waiting_since_ns;
  int64_t idle_since_ns; // for the thread that has drained: when it saw the GPU become idle
  _Atomic int64_t exit_wait_until_ns; // on the monotonic clock, or 0 unless the process is exiting
};

// These bracket a driver call. Entering waits while a drain is blocking calls.
void quiesce_enter_call(struct quiesce *quiesce);
void quiesce_leave_call(struct quiesce *quiesce);

// Call between the two above, with 1 when a stream capture begins and -1 when one ends.
void quiesce_count_capture(struct quiesce *quiesce, int change);
bool quiesce_capturing(struct quiesce *quiesce);

// If it returns true, `context` is idle and stays idle until quiesce_release. If it returns false,
// calls are already unblocked. The caller must have no call in flight, and only one thread at a
// time may drain.
bool quiesce_drain(struct quiesce *quiesce, CUcontext context, int64_t timeout_ns);
void quiesce_release(struct quiesce *quiesce);
// Returns when the first thread was blocked during the latest drain, or 0 if none was.
int64_t quiesce_waited_since_ns(struct quiesce *quiesce);
// Call from the exiting thread. A launch from another thread can crash while CUDA is torn down, and
// the time that our exit handler takes would make that likelier. So other threads sleep in
// quiesce_wait_for_exit until the process is gone. A later exit handler may join them, so they
// sleep only until the deadline.
void quiesce_announce_exit(struct quiesce *quiesce, struct deadline until);
void quiesce_wait_for_exit(struct quiesce *quiesce);
// Until quiesce_release, blocked calls wait with no timeout. A kernel replay needs this, because it
// would corrupt any work that slipped in.
void quiesce_block_without_timeout(struct quiesce *quiesce);
// For the thread that has drained. Returns false if the context is still busy at the deadline.
bool quiesce_await_idle(struct quiesce *quiesce, CUcontext context, struct deadline deadline);

#endif
