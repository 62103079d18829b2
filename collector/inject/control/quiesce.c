// The gate is two atomics, so passing it takes no lock.
#include "collector/inject/control/quiesce.h"

#include "collector/protocol/record_clock.h"

#include <stdatomic.h>

#define POLL_INTERVAL (50 * MICROSECOND)
#define BLOCKED_SLEEP (200 * MICROSECOND)
// Far longer than any hand-over. It bounds the wait should the closing thread never come back, and
// is counted in rests, since the clock runs on while a program is suspended.
#define MAX_BLOCKED_SLEEPS (10 * SECOND / BLOCKED_SLEEP)

static atomic_int calls_in_flight, captures;
static atomic_bool blocking, blocking_without_timeout;
static _Atomic int64_t waiting_since_ns, exit_wait_until_ns;
static _Thread_local bool is_exiting;

void quiesce_enter_call(void) {
  calls_in_flight++;
  for (int64_t sleeps = 0; blocking && (blocking_without_timeout || sleeps < MAX_BLOCKED_SLEEPS);
       calls_in_flight++) {
    calls_in_flight--;
    if (!waiting_since_ns) waiting_since_ns = record_clock_ns();
    for (; blocking && (blocking_without_timeout || sleeps < MAX_BLOCKED_SLEEPS); sleeps++)
      clock_sleep(BLOCKED_SLEEP);
  }
}

void quiesce_announce_exit(int64_t until_ns) {
  is_exiting = true;
  exit_wait_until_ns = until_ns;
}

void quiesce_wait_for_exit(void) {
  while (exit_wait_until_ns && !is_exiting && clock_steady_ns() < exit_wait_until_ns)
    clock_sleep(MILLISECOND);
}

void quiesce_leave_call(void) { calls_in_flight--; }
void quiesce_count_capture(int change) { captures += change; }
bool quiesce_capturing(void) { return captures > 0; }
void quiesce_release(void) { blocking = blocking_without_timeout = false; }
void quiesce_block_without_timeout(void) { blocking_without_timeout = true; }
int64_t quiesce_waited_since_ns(void) { return waiting_since_ns; }

// An event recorded on a context covers all of its streams, and asking after it never blocks.
bool quiesce_await_idle(CUcontext context, int64_t deadline_ns) {
  if (!driver.cuCtxRecordEvent || driver.cuCtxPushCurrent(context) != CUDA_SUCCESS) return false;
  CUevent event;
  CUresult result = driver.cuEventCreate(&event, CU_EVENT_DISABLE_TIMING);
  if (result == CUDA_SUCCESS) {
    result = driver.cuCtxRecordEvent(context, event);
    if (result == CUDA_SUCCESS)
      while ((result = driver.cuEventQuery(event)) == CUDA_ERROR_NOT_READY &&
             clock_steady_ns() < deadline_ns)
        clock_sleep(POLL_INTERVAL);
    driver.cuEventDestroy(event);
  }
  driver.cuCtxPopCurrent(&context);
  return result == CUDA_SUCCESS;
}

bool quiesce_drain(CUcontext context, int64_t timeout_ns) {
  int64_t deadline_ns = clock_steady_ns() + timeout_ns;
  waiting_since_ns = 0;
  blocking = true;
  bool empty;
  while (!(empty = calls_in_flight == 0) && clock_steady_ns() < deadline_ns)
    clock_sleep(POLL_INTERVAL);
  // Only once the gate has been empty is it certain that no capture is about to begin.
  bool idle = empty && !quiesce_capturing() && quiesce_await_idle(context, deadline_ns);
  if (!idle) quiesce_release();
  return idle;
}
