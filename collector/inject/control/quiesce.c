// Counts and blocks driver calls with atomics alone, so that a launch takes no lock.
#include "collector/inject/control/quiesce.h"

#include "collector/protocol/record_clock.h"

#define POLL_INTERVAL (50 * MICROSECOND)
// A sleep is too coarse to tell when short work ended, so at first the GPU is polled without one.
#define SPIN (2 * MILLISECOND)
#define BLOCKED_SLEEP (200 * MICROSECOND)
// A blocked call goes ahead after 10 s, which is far longer than any sampler switch, in case the
// draining thread never returns. The limit counts sleeps and not elapsed time, because the clock
// keeps running while a program is suspended.
#define MAX_BLOCKED_SLEEPS (10 * SECOND / BLOCKED_SLEEP)

static thread_local bool is_exiting;

void quiesce_enter_call(struct quiesce *quiesce) {
  quiesce->calls_in_flight++;
  for (int64_t sleeps = 0;
       quiesce->blocking && (quiesce->blocking_without_timeout || sleeps < MAX_BLOCKED_SLEEPS);
       quiesce->calls_in_flight++) {
    quiesce->calls_in_flight--;
    if (!quiesce->waiting_since_ns) quiesce->waiting_since_ns = record_clock_ns();
    for (; quiesce->blocking && (quiesce->blocking_without_timeout || sleeps < MAX_BLOCKED_SLEEPS);
         sleeps++)
      clock_sleep(BLOCKED_SLEEP);
  }
}

void quiesce_announce_exit(struct quiesce *quiesce, struct deadline until) {
  is_exiting = true;
  quiesce->exit_wait_until_ns = until.monotonic_ns;
}

void quiesce_wait_for_exit(struct quiesce *quiesce) {
  while (quiesce->exit_wait_until_ns && !is_exiting &&
         !deadline_passed((struct deadline){quiesce->exit_wait_until_ns}))
    clock_sleep(MILLISECOND);
}

void quiesce_leave_call(struct quiesce *quiesce) { quiesce->calls_in_flight--; }
void quiesce_count_capture(struct quiesce *quiesce, int change) { quiesce->captures += change; }
bool quiesce_capturing(struct quiesce *quiesce) { return quiesce->captures > 0; }
void quiesce_release(struct quiesce *quiesce) {
  quiesce->blocking = quiesce->blocking_without_timeout = false;
}
void quiesce_block_without_timeout(struct quiesce *quiesce) {
  quiesce->blocking_without_timeout = true;
}
int64_t quiesce_waited_since_ns(struct quiesce *quiesce) { return quiesce->waiting_since_ns; }

static CUresult poll_event(struct quiesce *quiesce, CUevent event, struct deadline deadline) {
  struct deadline spin_until = deadline_after(SPIN);
  for (;;) {
    quiesce->idle_since_ns = record_clock_ns();
    CUresult result = driver.cuEventQuery(event);
    if (result != CUDA_ERROR_NOT_READY || deadline_passed(deadline)) return result;
    if (deadline_passed(spin_until)) clock_sleep(POLL_INTERVAL);
  }
}

// An event recorded on a context covers all of its streams, and querying it never blocks.
bool quiesce_await_idle(struct quiesce *quiesce, CUcontext context, struct deadline deadline) {
  if (!driver.cuCtxRecordEvent || driver.cuCtxPushCurrent(context) != CUDA_SUCCESS) return false;
  CUevent event;
  CUresult result = driver.cuEventCreate(&event, CU_EVENT_DISABLE_TIMING);
  if (result == CUDA_SUCCESS) {
    result = driver.cuCtxRecordEvent(context, event);
    if (result == CUDA_SUCCESS) result = poll_event(quiesce, event, deadline);
    driver.cuEventDestroy(event);
  }
  driver.cuCtxPopCurrent(&context);
  return result == CUDA_SUCCESS;
}

bool quiesce_drain(struct quiesce *quiesce, CUcontext context, int64_t timeout_ns) {
  struct deadline deadline = deadline_after(timeout_ns);
  quiesce->waiting_since_ns = 0;
  quiesce->blocking = true;
  bool empty;
  while (!(empty = quiesce->calls_in_flight == 0) && !deadline_passed(deadline))
    clock_sleep(POLL_INTERVAL);
  // A capture could be about to begin until no call is in flight, so it is checked only now.
  bool idle =
      empty && !quiesce_capturing(quiesce) && quiesce_await_idle(quiesce, context, deadline);
  if (!idle) quiesce_release(quiesce);
  return idle;
}
