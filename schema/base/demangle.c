// Demangles within limits, and knows the vendors' libraries by their kernels' names.
#include "schema/base/demangle.h"

#include "schema/base/array.h"

#include <fnmatch.h>
#include <libiberty/demangle.h>
#include <setjmp.h>
#include <stdint.h>
#include <stdio.h>
#include <string.h>

// The demangler's stack grows with its input, and its output can grow exponentially.
enum { MAX_SYMBOL_BYTES = 16384, MAX_DEMANGLED_BYTES = 65536 };

enum { MAX_QUALIFIED_BYTES = 512 };
#define ANONYMOUS "(anonymous namespace)::"

// A library's word inside a name proves nothing, as in a user's compare_with_cublas. So a pattern
// covers the whole name, from its namespace on, and the first that matches counts.
static const struct library libraries[] = {
    {"nccl?(Dev|SymDev)Kernel?(_*)", "NCCL", true},
    {"rcclGenericKernel*", "RCCL", true},
    {"mscclKernel_*", "MSCCL", true},
    {"?(c10d::*::)multimem_@(all_reduce|all_gather)_kernel", "PyTorch", true},
    {"?(c10d::*::)?(multimem_)@(one|two)_shot_all_reduce_kernel*", "PyTorch", true},
    {"nvshmemi_*", "NVSHMEM", true},
    {"?(*::)cross_device_reduce_[12]stage*", "vLLM", true},
    {"@(at::native|at::cuda|pytorch_flash)::*", "PyTorch"},
    {"elementwise_kernel_with_index", "PyTorch", .argument = "at::native::"},
    {"fmha_cutlass[FB]_*_sm[0-9]*", "PyTorch"},
    {"triton_@(poi|red|per)_@(fused*|+([0-9]))", "PyTorch"},
    {"@(cudnn|@(cask|cask_plugin|cutlass|xmma)_*cudnn*)::*", "cuDNN"},
    {"cudnn_generated_*", "cuDNN"},
    {"?(cudnn_?(infer_|train_))@(ampere|turing|volta)_*cudnn_*[0-9]x[0-9]*", "cuDNN"},
    {"cudnn_?(infer_|train_)@(ampere|turing|volta)_*[0-9]x[0-9]*", "cuDNN"},
    {"@(nchwToNhwc|nhwcToNchw|nhwcAddPadding)Kernel", "cuDNN", .argument = "cudnnKernelDataType_t"},
    {"implicit_convolve_?gemm", "cuDNN", .argument = ", "},
    {"sm+([0-9])_xmma_*_cudnn*", "cuDNN"},
    {"sm+([0-9])_xmma_*_cublas", "cuBLAS"},
    {"sm+([0-9])_xmma_*", "cuBLAS or cuDNN"},
    {"@(cublasLt|internal::gemvx)::*", "cuBLAS"},
    {"nvjet_*[0-9]x[0-9]*", "cuBLAS"},
    // These types are private to cuBLAS.
    {"*", "cuBLAS", .argument = " cublasGemvParams"},
    {"*", "cuBLAS", .argument = " cublasGemvTensor"},
    {"@(ampere|turing|volta)_*gemm_*[0-9]x[0-9]*_[ntc][ntc]", "cuBLAS or cuDNN"},
    {"?(flash::)flash_[fb]wd_*", "FlashAttention", .argument = "wd_kernel_traits<"},
    {"cutlass::*", "CUTLASS"},
    {"cutlass?(3x)_@(sm|)+([0-9])_@(tensorop|simt|wmma)_*", "CUTLASS"},
    {"?(at_cuda_detail::)cub::*", "CUB"},
    {"thrust::*", "Thrust"},
    {"@(regular|vector)_fft*", "cuFFT", .argument = "twiddle_t"},
    {"@(regular|vector)_fft*", "cuFFT", .argument = " EPT<"},
    {"cusparse::*", "cuSPARSE"},
};

struct demangled {
  jmp_buf overflow;
  size_t length;
  char text[MAX_DEMANGLED_BYTES];
};

static void append_demangled(const char *piece, size_t length, void *context) {
  struct demangled *demangled = context;
  // The callback form of the demangler allocates nothing, so it is safe to leave.
  if (length >= sizeof demangled->text - demangled->length) longjmp(demangled->overflow, 1);
  memcpy(demangled->text + demangled->length, piece, length);
  demangled->length += length;
}

char *symbol_demangle(const char *symbol, bool whole) {
  int options = whole ? DMGL_PARAMS | DMGL_ANSI : DMGL_NO_OPTS;
  struct demangled demangled;
  demangled.length = 0;
  if (strlen(symbol) > MAX_SYMBOL_BYTES) return strdup(symbol);
  if (setjmp(demangled.overflow)) return strdup(symbol);
  return cplus_demangle_v3_callback(symbol, options | DMGL_NO_RECURSE_LIMIT, append_demangled,
                                    &demangled)
             ? strndup(demangled.text, demangled.length)
             : strdup(symbol);
}

const struct library *symbol_library(const char *bare_name) {
  const char *arguments = strchrnul(bare_name, '<');
  if (!strncmp(bare_name, ANONYMOUS, strlen(ANONYMOUS))) bare_name += strlen(ANONYMOUS);
  char qualified[MAX_QUALIFIED_BYTES];
  if (snprintf(qualified, sizeof qualified, "%.*s", (int)(arguments - bare_name), bare_name) >=
      MAX_QUALIFIED_BYTES)
    return NULL;
  for (const struct library *library = libraries; library < libraries + COUNT_OF(libraries);
       library++)
    if (strstr(arguments, library->argument ?: "") &&
        !fnmatch(library->pattern, qualified, FNM_EXTMATCH))
      return library;
  return NULL;
}

size_t symbol_range_length(const char *range_name) {
  const char *numbers = strstr(range_name, ", seq = ") ?: strstr(range_name, ", op_id = ");
  return strnlen(range_name, numbers ? (size_t)(numbers - range_name) : SIZE_MAX / 2);
}
