// Demangles within limits, and knows the vendors' libraries by marks in their names.
#include "schema/symbol.h"

#include "schema/array.h"

#include <libiberty/demangle.h>
#include <setjmp.h>
#include <string.h>

// The demangler's stack grows with its input, and its output can grow exponentially.
enum { MAX_SYMBOL_BYTES = 16384, MAX_DEMANGLED_BYTES = 65536 };

static const struct library libraries[] = {
    {"ncclDevKernel", "NCCL", true},
    {"ncclKernel", "NCCL", true},
    {"ncclSymDevKernel", "NCCL", true},
    {"rcclGenericKernel", "RCCL", true},
    {"mscclKernel", "MSCCL", true},
    {"multimem_all_", "PyTorch", true},
    {"_shot_all_reduce", "PyTorch", true},
    {"nvshmemi_", "NVSHMEM", true},
    {"cross_device_reduce_", "vLLM", true},
    {"at::native::", "PyTorch"},
    {"pytorch_flash::", "PyTorch"},
    {"at::cuda::", "PyTorch"},
    {"fmha_cutlass", "PyTorch"},
    {"triton_poi_", "PyTorch"},
    {"triton_red_", "PyTorch"},
    {"triton_per_", "PyTorch"},
    {"cudnn", "cuDNN"},
    {"cublas", "cuBLAS"},
    {"nvjet_", "cuBLAS"},
    {"gemv2T_kernel", "cuBLAS"},
    {"gemv2N_kernel", "cuBLAS"},
    {"gemvx::", "cuBLAS"},
    {"gemvNSP_kernel", "cuBLAS"},
    {"gemmSN_", "cuBLAS"},
    {"implicit_convolve_", "cuDNN"},
    {"_xmma_", "cuBLAS or cuDNN"},
    {"ampere_", "cuBLAS or cuDNN", .second_mark = "gemm"},
    {"turing_", "cuBLAS or cuDNN", .second_mark = "gemm"},
    {"volta_", "cuBLAS or cuDNN", .second_mark = "gemm"},
    {"flash_fwd_", "FlashAttention"},
    {"flash_bwd_", "FlashAttention"},
    {"cutlass", "CUTLASS", .lends_types = true},
    {"cub::", "CUB", .lends_types = true},
    {"thrust::", "Thrust", .lends_types = true},
    {"regular_fft", "cuFFT"},
    {"vector_fft", "cuFFT"},
    {"cusparse", "cuSPARSE"},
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
  for (const struct library *library = libraries; library < libraries + COUNT_OF(libraries);
       library++) {
    const char *mark = strstr(bare_name, library->mark);
    if (mark && !(library->lends_types && mark > arguments) &&
        strstr(bare_name, library->second_mark ?: ""))
      return library;
  }
  return NULL;
}
