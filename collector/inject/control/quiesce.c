// The gate is two atomics, so passing it takes no lock.
#include "collector/inject/control/quiesce.h"

#include "collector/protocol/record_clock.h"

#include <stdatomic.h>

#define POLL_REST (50 * MICROSECOND)
#define WAITING_REST (200 * MICROSECOND)
// Far longer than any hand-over. It bounds the wait should the closing thread never come back, and
// is counted in rests, since the clock runs on while a program is suspended.
#define MOST_RESTS (10 * SECOND / WAITING_REST)

static atomic_int inside, captures;
static atomic_bool closed, bolted;
static _Atomic int64_t waiting_since_ns, parked_until_ns;
static _Thread_local bool is_exiting;

void gate_enter(void) {
  inside++;
  for (int64_t rests = 0; closed && (bolted || rests < MOST_RESTS); inside++) {
    inside--;
    if (!waiting_since_ns) waiting_since_ns = clock_record_ns();
    for (; closed && (bolted || rests < MOST_RESTS); rests++) clock_sleep(WAITING_REST);
  }
}

void gate_announce_exit(int64_t until_ns) {
  is_exiting = true;
  parked_until_ns = until_ns;
}

void gate_park(void) {
  while (parked_until_ns && !is_exiting && clock_steady_ns() < parked_until_ns)
    clock_sleep(MILLISECOND);
}

void gate_leave(void) { inside--; }
void gate_count_capture(int change) { captures += change; }
bool gate_capturing(void) { return captures > 0; }
void gate_open(void) { closed = bolted = false; }
void gate_bolt(void) { bolted = true; }
int64_t gate_waited_since_ns(void) { return waiting_since_ns; }

// An event recorded on a context covers all of its streams, and asking after it never blocks.
bool gate_await_idle(CUcontext context, int64_t deadline_ns) {
  if (!driver.cuCtxRecordEvent || driver.cuCtxPushCurrent(context) != CUDA_SUCCESS) return false;
  CUevent event;
  CUresult result = driver.cuEventCreate(&event, CU_EVENT_DISABLE_TIMING);
  if (result == CUDA_SUCCESS) {
    result = driver.cuCtxRecordEvent(context, event);
    if (result == CUDA_SUCCESS)
      while ((result = driver.cuEventQuery(event)) == CUDA_ERROR_NOT_READY &&
             clock_steady_ns() < deadline_ns)
        clock_sleep(POLL_REST);
    driver.cuEventDestroy(event);
  }
  driver.cuCtxPopCurrent(&context);
  return result == CUDA_SUCCESS;
}

bool gate_drain(CUcontext context, int64_t patience_ns) {
  int64_t deadline_ns = clock_steady_ns() + patience_ns;
  waiting_since_ns = 0;
  closed = true;
  bool empty;
  while (!(empty = inside == 0) && clock_steady_ns() < deadline_ns) clock_sleep(POLL_REST);
  // Only once the gate has been empty is it certain that no capture is about to begin.
  bool idle = empty && !gate_capturing() && gate_await_idle(context, deadline_ns);
  if (!idle) gate_open();
  return idle;
}
