// Notices that the program runs torch.profiler, which our subscription keeps from CUPTI. CUPTI
// tells only the tool that it refuses, so PyTorch is asked.
#ifndef COLLECTOR_INJECT_TRACE_TORCH_PROFILER_H
#define COLLECTOR_INJECT_TRACE_TORCH_PROFILER_H

#include "collector/inject/connection.h"

#include <stdatomic.h>

// The owner sets `connection`.
struct torch_profiler {
  struct connection *connection;
  _Atomic(int (*)(void)) profiler_type; // PyTorch's function; NULL if absent, or after the note
};

// Call once, when the library attaches.
void torch_profiler_find(struct torch_profiler *profiler);
// Call in the program's thread at each sync. The profiler makes one just before it stops.
void torch_profiler_check(struct torch_profiler *profiler);

#endif
