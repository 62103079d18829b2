// Reads the shapes of PyTorch's tensors from their private layout, which is found and checked at
// run time. PyTorch's own accessors may throw, or take the GIL, for a tensor subclass.
#ifndef COLLECTOR_INJECT_SITES_TORCH_TENSORS_H
#define COLLECTOR_INJECT_SITES_TORCH_TENSORS_H

#include "collector/inject/sites/shapes.h"
#include <stdatomic.h>

// A c10::IValue.
struct torch_value {
  const char *object;
  uint32_t tag;
};

// All zeroes is a valid start.
struct torch_tensors {
  _Atomic size_t sizes_offset;         // of a TensorImpl's sizes and strides, or 0 until found
  _Atomic(const char *) tensor_vtable; // that of a plain TensorImpl
  _Atomic unsigned char kinds[32];     // what each tag of an IValue stands for
};

// Adds the tensors among an operator's arguments, which must be alive. A list of more than four
// tensors counts as one flat tensor.
void torch_tensors_add_values(struct torch_tensors *tensors, const struct torch_value *values,
                              size_t count, struct shapes *shapes);
// Replaces the settings with those among the arguments of the operator of this name.
void torch_tensors_set_settings(struct torch_tensors *tensors, const char *name,
                                const struct torch_value *values, size_t count,
                                struct shapes *shapes);
// Adds the object if it is a TensorImpl, and returns whether it is. It may be any address.
bool torch_tensors_add_object(struct torch_tensors *tensors, const char *object,
                              struct shapes *shapes);

#endif
