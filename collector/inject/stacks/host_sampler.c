// Consecutive samples of one stack, with no call between them, are sent as one.
#include "collector/inject/stacks/host_sampler.h"

#include "collector/inject/own_thread.h"

#include <string.h>

#define SHORTEST_INTERVAL (2 * MILLISECOND)
#define LONGEST_INTERVAL (20 * MILLISECOND)
// For this long after a call the host is preparing the next, and that call's site says where it is.
#define DISPATCH (100 * MICROSECOND)
#define LONGEST_SAMPLE (250 * MILLISECOND)
#define STOP_TIMEOUT (100 * MILLISECOND)
// The interval grows with the time since the last call, so a long wait gets about this many samples
// for each factor of e in its length.
enum { SAMPLES_FOR_A_WAIT = 16 };

static void send_latest(struct host_sampler *sampler) {
  if (sampler->latest.stack)
    connection_put(sampler->described.connection, MESSAGE_HOST_SAMPLE, &sampler->latest, nullptr);
  sampler->latest.stack = 0;
}

static void take_sample(struct host_sampler *sampler, int64_t now_ns, int64_t left_cuda_ns) {
  struct host_sample_message *latest = &sampler->latest;
  if (key_table_is_full(&sampler->described.keys))
    memset(&sampler->described.keys, 0, sizeof sampler->described.keys);
  uint64_t stack = python_stack_other(sampler->stacks, &sampler->described, sampler->thread_state);
  if (!stack) return;
  if (stack != latest->stack || left_cuda_ns > latest->end_ns ||
      now_ns - latest->start_ns > LONGEST_SAMPLE) {
    send_latest(sampler);
    *latest = (struct host_sample_message){now_ns, .thread = sampler->thread, stack};
  }
  latest->end_ns = now_ns;
}

static void *run(void *argument) {
  struct host_sampler *sampler = argument;
  for (int64_t interval_ns = SHORTEST_INTERVAL; !sampler->stopping && sampler->stacks->enabled;) {
    clock_sleep(interval_ns);
    int64_t now_ns = record_clock_ns(), left_cuda_ns = sampler->left_cuda_ns,
            away_ns = now_ns - left_cuda_ns;
    bool is_traced = capture_window_is_open(sampler->window);
    interval_ns = is_traced
                      ? MIN(MAX(away_ns / SAMPLES_FOR_A_WAIT, SHORTEST_INTERVAL), LONGEST_INTERVAL)
                      : LONGEST_INTERVAL;
    pthread_mutex_lock(&sampler->lock);
    if (is_traced && away_ns > DISPATCH && !sampler->stopping)
      take_sample(sampler, now_ns, left_cuda_ns);
    else
      send_latest(sampler);
    pthread_mutex_unlock(&sampler->lock);
  }
  return nullptr;
}

void host_sampler_follow(struct host_sampler *sampler) {
  const char *state = python_thread_state(&sampler->stacks->python);
  if (state == sampler->thread_state) return;
  sampler->thread_state = state;
  sampler->thread = connection_thread();
}

void host_sampler_start(struct host_sampler *sampler) {
  pthread_t thread;
  host_sampler_follow(sampler);
  sampler->left_cuda_ns = record_clock_ns();
  int failure = own_thread_start(&thread, run, sampler);
  if (failure)
    connection_note(sampler->described.connection, NOTE_OTHER,
                    "The host's stack was not sampled, for want of a thread: %s.",
                    strerror(failure));
  else
    pthread_detach(thread);
}

void host_sampler_stop(struct host_sampler *sampler) {
  struct timespec until = clock_timespec(deadline_after(STOP_TIMEOUT).monotonic_ns);
  sampler->stopping = true;
  if (pthread_mutex_clocklock(&sampler->lock, CLOCK_MONOTONIC, &until)) return;
  send_latest(sampler);
  pthread_mutex_unlock(&sampler->lock);
}
