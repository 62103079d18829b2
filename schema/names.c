// Matches kernels to libraries, and holds the patterns of the communication libraries.
#include "schema/names.h"

#include "schema/base/array.h"

#include <fnmatch.h>
#include <stdint.h>
#include <stdio.h>
#include <string.h>

enum { MAX_QUALIFIED_BYTES = 512 };
#define ANONYMOUS "(anonymous namespace)::"

static const struct library_pattern communication_kernels[] = {
    {"nccl?(Dev|SymDev)Kernel?(_*)", "NCCL"},
    {"rcclGenericKernel*", "RCCL"},
    {"mscclKernel_*", "MSCCL"},
    {"?(c10d::*::)multimem_@(all_reduce|all_gather)_kernel", "PyTorch"},
    {"?(c10d::*::)?(multimem_)@(one|two)_shot_all_reduce_kernel*", "PyTorch"},
    {"nvshmemi_*", "NVSHMEM"},
    {"?(*::)cross_device_reduce_[12]stage*", "vLLM"},
};

const char *library_pattern_find(const struct library_pattern *patterns, size_t count,
                                 const char *bare_name) {
  const char *arguments = strchrnul(bare_name, '<');
  if (!strncmp(bare_name, ANONYMOUS, strlen(ANONYMOUS))) bare_name += strlen(ANONYMOUS);
  char qualified[MAX_QUALIFIED_BYTES];
  if (snprintf(qualified, sizeof qualified, "%.*s", (int)(arguments - bare_name), bare_name) >=
      MAX_QUALIFIED_BYTES)
    return nullptr;
  // Matching is slow. A pattern that does not begin with a wildcard spells out the name's first
  // letters.
  const char *start = strndupa(qualified, 2);
  for (const struct library_pattern *row = patterns; row < patterns + count; row++)
    if ((row->pattern[0] == '*' || !strncmp(row->pattern, "?(*", 3) ||
         strstr(row->pattern, start)) &&
        strstr(arguments, row->argument ?: "") && !fnmatch(row->pattern, qualified, FNM_EXTMATCH))
      return row->library;
  return nullptr;
}

const char *communication_library(const char *bare_name) {
  return library_pattern_find(communication_kernels, COUNT_OF(communication_kernels), bare_name);
}

size_t range_name_length(const char *range_name) {
  const char *numbers = strstr(range_name, ", seq = ") ?: strstr(range_name, ", op_id = ");
  return strnlen(range_name, numbers ? (size_t)(numbers - range_name) : SIZE_MAX / 2);
}
