// torch::profiler::impl::profilerType() only reads a variable of the calling thread.
#include "collector/inject/trace/torch_profiler.h"

#include "collector/inject/connection.h"

#include <dlfcn.h>
#include <stdatomic.h>
#include <stdio.h>

#define CONFLICT                                                                                   \
  "The program runs torch.profiler, and CUPTI serves one tool at a time. PyTorch's own profile "   \
  "lacks the GPU's work, and its cost counts as host time here. Turn one of the two off."
enum { KINETO = 2 }; // of PyTorch's ActiveProfilerType; emit_nvtx is another

static _Atomic(int (*)(void)) profiler_type;

void torch_profiler_find(void) {
  void *torch = dlopen("libtorch_cpu.so", RTLD_LAZY | RTLD_NOLOAD);
  if (torch) profiler_type = (int (*)(void))dlsym(torch, "_ZN5torch8profiler4impl12profilerTypeEv");
}

void torch_profiler_check(void) {
  int (*get_type)(void) = profiler_type;
  if (!get_type || get_type() != KINETO || !atomic_exchange(&profiler_type, NULL)) return;
  connection_note(NOTE_OTHER, CONFLICT);
  fputs("gpucollect: " CONFLICT "\n", stderr);
}
