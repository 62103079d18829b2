// Samples the Python stack of the launching thread while that thread is outside CUDA, which is when
// the GPU may be waiting for it. A thread of our own reads the stack, and never interrupts it.
#ifndef COLLECTOR_INJECT_STACKS_HOST_SAMPLER_H
#define COLLECTOR_INJECT_STACKS_HOST_SAMPLER_H

#include "collector/inject/stacks/python_stack.h"
#include "collector/inject/trace/capture_window.h"

// The owner sets the two pointers, and the connection of `described`. The rest starts as zeroes.
struct host_sampler {
  struct python_stacks *stacks;
  struct capture_window *window;
  _Atomic(const char *) thread_state; // of the Python thread that last queued work
  _Atomic int64_t thread;             // its id
  _Atomic int64_t left_cuda_ns;       // when it last left a call, or INT64_MAX while it is in one
  atomic_bool stopping;
  pthread_mutex_t lock; // guards `latest`, which has not been sent yet
  struct host_sample_message latest;
  // Samples see far more stacks than launches do, so they must not use up the same table.
  struct described described;
};

// Starts sampling the calling thread.
void host_sampler_start(struct host_sampler *sampler);
// Makes the calling thread the one that is sampled.
void host_sampler_follow(struct host_sampler *sampler);
// Sends the last sample. No more are taken.
void host_sampler_stop(struct host_sampler *sampler);

#endif
