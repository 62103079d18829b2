// Keeps the latest gaps in a ring. Their lengths come from the host's clock.
#include "collector/inject/control/event_timers.h"

#include "collector/protocol/record_clock.h"
#include "schema/base/array.h"

// Two events are never closer than this, and a program may divide by what it reads.
#define SHORTEST_READING MICROSECOND

static struct idle_gap *gap_of_age(struct event_timers *timers, size_t age) {
  return &timers->gaps[(timers->gap_count - age) % REMEMBERED_GAPS];
}

static void forget(struct idle_gap *gap) {
  if (gap->context) driver.cuEventDestroy(gap->mark);
  *gap = (struct idle_gap){};
}

void event_timers_open_gap(struct event_timers *timers, CUcontext context) {
  if (!timers->in_use || timers->unsafe || driver.cuCtxPushCurrent(context) != CUDA_SUCCESS) return;
  pthread_mutex_lock(&timers->lock);
  struct idle_gap *gap = gap_of_age(timers, 0);
  forget(gap);
  if (driver.cuEventCreate(&gap->mark, CU_EVENT_DEFAULT) == CUDA_SUCCESS) gap->context = context;
  timers->is_open = gap->context && driver.cuEventRecord(gap->mark, nullptr) == CUDA_SUCCESS;
  gap->marked_ns = record_clock_ns();
  pthread_mutex_unlock(&timers->lock);
  driver.cuCtxPopCurrent(&context);
}

void event_timers_close_gap(struct event_timers *timers, int64_t idle_since_ns) {
  pthread_mutex_lock(&timers->lock);
  struct idle_gap *gap = gap_of_age(timers, 0);
  if (timers->is_open) {
    gap->span = (struct span){idle_since_ns - gap->marked_ns, record_clock_ns() - gap->marked_ns};
    timers->gap_count++;
  }
  timers->is_open = false;
  pthread_mutex_unlock(&timers->lock);
}

// The driver refuses to compare events of two contexts, which leaves out the gaps of other GPUs.
void event_timers_correct(struct event_timers *timers, CUevent start, float *milliseconds) {
  int64_t elapsed_ns = (int64_t)((double)*milliseconds * MILLISECOND), held_ns = 0;
  pthread_mutex_lock(&timers->lock);
  for (size_t age = 1; age <= MIN(timers->gap_count, REMEMBERED_GAPS - 1); age++) {
    const struct idle_gap *gap = gap_of_age(timers, age);
    float mark_ms;
    if (!gap->context || driver.elapsed_time(&mark_ms, start, gap->mark) != CUDA_SUCCESS) continue;
    int64_t mark_ns = (int64_t)((double)mark_ms * MILLISECOND);
    if (mark_ns < 0) break;
    if (mark_ns <= elapsed_ns)
      held_ns +=
          overlap_ns(mark_ns + gap->span.start_ns, mark_ns + gap->span.end_ns, 0, elapsed_ns);
  }
  pthread_mutex_unlock(&timers->lock);
  if (held_ns)
    *milliseconds = (float)((double)MAX(elapsed_ns - held_ns, SHORTEST_READING) / MILLISECOND);
}

void event_timers_forget_context(struct event_timers *timers, CUcontext context) {
  pthread_mutex_lock(&timers->lock);
  for (size_t i = 0; i < REMEMBERED_GAPS; i++)
    if (timers->gaps[i].context == context) timers->gaps[i] = (struct idle_gap){};
  pthread_mutex_unlock(&timers->lock);
}
