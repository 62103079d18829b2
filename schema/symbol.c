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
    {"at::native::", "PyTorch", false},
    {"pytorch_flash::", "PyTorch", false},
    {"at::cuda::", "PyTorch", false},
    {"fmha_cutlass", "PyTorch", false},
    {"triton_poi_", "PyTorch", false},
    {"triton_red_", "PyTorch", false},
    {"triton_per_", "PyTorch", false},
    {"cudnn", "cuDNN", false},
    {"cublas", "cuBLAS", false},
    {"nvjet_", "cuBLAS", false},
    {"gemv2T_kernel", "cuBLAS", false},
    {"gemv2N_kernel", "cuBLAS", false},
    {"gemvx::", "cuBLAS", false},
    {"gemvNSP_kernel", "cuBLAS", false},
    {"gemmSN_", "cuBLAS", false},
    {"implicit_convolve_", "cuDNN", false},
    {"_xmma_", "cuBLAS or cuDNN", false},
    {"ampere_", "cuBLAS or cuDNN", false},
    {"turing_", "cuBLAS or cuDNN", false},
    {"volta_", "cuBLAS or cuDNN", false},
    {"cutlass", "CUTLASS", false},
    {"cub::", "CUB", false},
    {"thrust::", "Thrust", false},
    {"regular_fft", "cuFFT", false},
    {"vector_fft", "cuFFT", false},
    {"cusparse", "cuSPARSE", false},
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
  for (size_t i = 0; i < COUNT_OF(libraries); i++)
    if (strstr(bare_name, libraries[i].mark)) return &libraries[i];
  return NULL;
}
