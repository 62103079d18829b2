// Observes PyTorch's operators and autograd nodes through its RecordFunction callbacks. It is built
// with none of PyTorch's headers, so it checks their private layouts as it runs.
#ifndef COLLECTOR_INJECT_SITES_TORCH_OBSERVER_H
#define COLLECTOR_INJECT_SITES_TORCH_OBSERVER_H

#include "collector/inject/sites/autograd.h"
#include "collector/inject/sites/torch_tensors.h"
#include "collector/inject/stacks/python_stack.h"

// The owner sets the two pointers. The rest starts as zeroes.
struct torch_observer {
  struct python_stacks *stacks;
  struct described *described;

  atomic_bool is_attached;
  atomic_bool stopped;          // PyTorch is not to be called any more
  _Atomic uint64_t epoch;       // odd while operators are observed
  _Atomic size_t inputs_offset; // in a RecordFunction, or 0 until found
  atomic_int failed_searches;
  struct torch_tensors tensors;
  struct autograd autograd;
};

// Returns whether the program has loaded PyTorch. If so it observes autograd nodes from now on, or
// notes why it cannot. Only one thread at a time may call this or the next two.
bool torch_observer_attach(struct torch_observer *observer);
// Observing operators costs about 0.5 µs for each, so it is on only in windows.
void torch_observer_switch(struct torch_observer *observer, bool on);
void torch_observer_detach(struct torch_observer *observer);

// Call at each launch or copy.
void torch_observer_see_launch(struct torch_observer *observer, struct site_key site);
// Returns the calling thread's innermost operator. Its key is 0 if none was observed.
struct observed_operator torch_observer_operator(struct torch_observer *observer);

#endif
