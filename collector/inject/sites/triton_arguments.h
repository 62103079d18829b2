// Finds the tensors that a Triton kernel is launched with. Triton's launches, torch.compile's among
// them, bypass PyTorch's dispatcher, so the tensors are taken from the launcher's Python frame.
#ifndef COLLECTOR_INJECT_SITES_TRITON_ARGUMENTS_H
#define COLLECTOR_INJECT_SITES_TRITON_ARGUMENTS_H

#include "collector/inject/sites/torch_tensors.h"
#include "collector/inject/stacks/python_stack.h"

// Returns an operator with the kernel's name. Its key is 0 unless Triton is making the calling
// thread's launch. It takes tens of microseconds.
struct observed_operator triton_arguments_find(struct python_stacks *stacks,
                                               struct torch_tensors *tensors,
                                               struct described *described, const char *kernel);

#endif
