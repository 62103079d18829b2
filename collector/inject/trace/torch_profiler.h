// Warns when the program runs torch.profiler, which cannot use CUPTI while we are subscribed. CUPTI
// reports the conflict only to the tool that it refuses, so we ask PyTorch.
#ifndef COLLECTOR_INJECT_TRACE_TORCH_PROFILER_H
#define COLLECTOR_INJECT_TRACE_TORCH_PROFILER_H

#include "collector/inject/connection.h"

#include <stdatomic.h>

// The owner sets `connection`.
struct torch_profiler {
  struct connection *connection;
  _Atomic(int (*)(void)) profiler_type; // PyTorch's function; nullptr if absent, or after the note
};

// Call once, when the library starts.
void torch_profiler_find(struct torch_profiler *profiler);
// Call in the program's thread at each sync. torch.profiler syncs just before it stops.
void torch_profiler_check(struct torch_profiler *profiler);

#endif
