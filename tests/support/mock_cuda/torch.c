// PyTorch's function that tells which profiler is running. The mock is also installed under the
// name libtorch_cpu.so.
#include "tests/support/mock_cuda/mock_cuda.h"

static int running_type;

int profiler_type(void) __asm__("_ZN5torch8profiler4impl12profilerTypeEv");
int profiler_type(void) { return running_type; }

void mock_torch_profiler(int type) { running_type = type; }
