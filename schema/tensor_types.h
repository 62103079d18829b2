// What the collector and the importer both know of PyTorch's operators. A trace gives the types of
// tensors the names that XLA has for them, which are short and precise.
#ifndef SCHEMA_TENSOR_TYPES_H
#define SCHEMA_TENSOR_TYPES_H

#include "schema/base/array.h"

#include <string.h>

// By the value of PyTorch's ScalarType, which is fixed because saved models hold it. `in_cpp` is
// what its profiler calls the type.
static const struct torch_type {
  const char *name, *in_cpp;
} torch_types[] = {{"u8", "unsigned char"},
                   {"s8", "signed char"},
                   {"s16", "short int"},
                   {"s32", "int"},
                   {"s64", "long int"},
                   {"f16", "c10::Half"},
                   {"f32", "float"},
                   {"f64", "double"},
                   {"c32", "c10::complex<c10::Half>"},
                   {"c64", "c10::complex<float>"},
                   {"c128", "c10::complex<double>"},
                   {"pred", "bool"},
                   [15] = {"bf16", "c10::BFloat16"},
                   [23] = {"f8e5m2", "c10::Float8_e5m2"},
                   {"f8e4m3fn", "c10::Float8_e4m3fn"}};

#define OTHER_TENSOR_TYPE "other"

// A longer list of tensors counts as one flat tensor.
enum { MOST_LISTED_TENSORS = 4 };

static inline const char *torch_type_name(size_t scalar_type) {
  return (scalar_type < COUNT_OF(torch_types) ? torch_types[scalar_type].name : nullptr)
             ?: OTHER_TENSOR_TYPE;
}

// Other records, such as those of compiled functions, do not have the inputs of their kernels.
static inline bool is_operator_name(const char *name) {
  return strstr(name, "::") && !strstr(name, "autograd::");
}

#endif
