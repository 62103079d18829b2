// Notices that the program runs torch.profiler, which our subscription keeps from CUPTI. CUPTI
// tells only the tool that it refuses, so PyTorch is asked.
#ifndef COLLECTOR_INJECT_TRACE_TORCH_PROFILER_H
#define COLLECTOR_INJECT_TRACE_TORCH_PROFILER_H

// Call once, when the library attaches.
void torch_profiler_find(void);
// Call in the program's thread at each sync. The profiler makes one just before it stops.
void torch_profiler_check(void);

#endif
