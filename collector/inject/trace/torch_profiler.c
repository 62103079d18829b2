// Calls torch::profiler::impl::profilerType(), which is safe because it only reads a thread-local.
#include "collector/inject/trace/torch_profiler.h"

#include <dlfcn.h>
#include <stdio.h>

#define CONFLICT                                                                                   \
  "The program runs torch.profiler, and CUPTI serves one tool at a time. PyTorch's own profile "   \
  "lacks the GPU's work, and its cost counts as host time here. Turn one of the two off."
enum { KINETO = 2 }; // a value of PyTorch's ActiveProfilerType; emit_nvtx has another

void torch_profiler_find(struct torch_profiler *profiler) {
  void *torch = dlopen("libtorch_cpu.so", RTLD_LAZY | RTLD_NOLOAD);
  if (torch)
    profiler->profiler_type =
        (int (*)(void))dlsym(torch, "_ZN5torch8profiler4impl12profilerTypeEv");
}

void torch_profiler_check(struct torch_profiler *profiler) {
  int (*get_type)(void) = profiler->profiler_type;
  if (!get_type || get_type() != KINETO || !atomic_exchange(&profiler->profiler_type, nullptr))
    return;
  connection_note(profiler->connection, NOTE_OTHER, CONFLICT);
  fputs("gpucollect: " CONFLICT "\n", stderr);
}
