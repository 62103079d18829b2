// The host's side of a simulation: one clock for all the threads that launch on the device.
#ifndef ANALYZER_ADVICE_SIMULATE_HOST_H
#define ANALYZER_ADVICE_SIMULATE_HOST_H

#include "analyzer/advice/simulation.h"
#include "analyzer/chips/chips.h"
#include "analyzer/timeline/events.h"

struct moment {
  int64_t seen_ns, own_ns;   // as traced, and the same without the collector's pauses
  double at_ns[MAX_CHANGES]; // after each change, from the start of the simulation
};

enum { KNOWN_THREADS = 64 };

// All zeroes, but for the first four members, is a valid start.
struct host {
  struct simulation *simulation;
  const struct moment *finished; // the end of the GPU's latest operation
  const struct chip_measurements *costs;
  const struct results *results;
  struct moment now;
  bool gpu_busy; // the GPU's side keeps this and `finished` up to date
  bool running;  // the primary interval has begun
  bool in_call, inside;
  bool after_launch, after_read;  // the previous call launched, or read back a few values
  bool in_capture, after_capture; // of a graph
  // Since the latest call, how long the host's samples saw it at each kind of work.
  double sampled_ns[HOST_CAPTURING];
  struct call {
    int64_t end_ns, serial;
    enum activity activity;
    bool launches, is_graph, begins_capture;
    bool ends_sleep; // the host slept until the GPU was done, which counts as a sync
    bool awaits;     // it waits for its own copy, which ends at `awaited`
  } call;
  struct moment awaited;
  int64_t blocked_until_ns;
  struct launching_thread {
    int64_t process, thread;
  } threads[KNOWN_THREADS];
  double usual_launch_ns[2]; // of a kernel and of a graph
  int64_t calls, crossings;  // a crossing is a call that began during another
};

// Returns false for a call from a thread that launches nothing, and so cannot hold up the GPU.
bool host_matters(struct host *host, const struct event *call);
void host_see_sample(struct host *host, const struct event *sample);
// Any call before it must have been ended.
void host_begin_call(struct host *host, const struct event *call, int64_t own_ns);
// Ends the call, early if the time is before its end. `queued` launches have yet to start.
void host_end_call(struct host *host, int64_t at_ns, int64_t own_ns, int64_t queued);
// The call's own operation starts while the call goes on.
void host_reach_operation(struct host *host, const struct event *operation, int64_t own_ns);

#endif
