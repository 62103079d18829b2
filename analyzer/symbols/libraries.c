// Recognises the kernels of compute libraries by their names. The patterns for communication
// libraries are in schema/names.c, because the collector needs them too.
#include "analyzer/symbols/libraries.h"

#include "schema/base/array.h"
#include "schema/names.h"

#include <string.h>

// The first pattern that matches decides. Each begins with * or spells out the first two letters of
// every name that it matches, so that most can be skipped without the cost of fnmatch.
static const struct library_pattern compute_kernels[] = {
    {"@(at::native|at::cuda|pytorch_flash)::*", "PyTorch"},
    {"elementwise_kernel_with_index", "PyTorch", "at::native::"},
    {"fmha_cutlass[FB]_*_sm[0-9]*", "PyTorch"},
    {"softmax_warp_@(forward|backward)", "PyTorch", ", false"},
    {"triton_@(poi|red|per|tem)_@(fused*|+([0-9]))", "PyTorch"},
    {"@(@(loop|input)_*fusion|gemm_fusion_dot?(_general)|fusion)?(_+([0-9]))", "XLA"},
    {"wrapped_@(add|broadcast|concatenate|convert|divide|iota|multiply|reduce|select|slice|"
     "subtract|transpose)?(_+([0-9]))",
     "XLA"},
    {"cupy_*", "CuPy"},
    {"@(cudnn|@(cask|cask_plugin|cutlass|xmma)_*cudnn*)::*", "cuDNN"},
    {"cudnn_generated_*", "cuDNN"},
    {"?(cudnn_?(infer_|train_))@(ampere|turing|volta)_*cudnn_*[0-9]x[0-9]*", "cuDNN"},
    {"cudnn_?(infer_|train_)@(ampere|turing|volta)_*[0-9]x[0-9]*", "cuDNN"},
    {"@(nchwToNhwc|nhwcToNchw|nhwcAddPadding)Kernel", "cuDNN", "cudnnKernelDataType_t"},
    {"implicit_convolve_?gemm", "cuDNN", ", "},
    {"sm+([0-9])_xmma_*_cudnn*", "cuDNN"},
    {"sm+([0-9])_xmma_*_cublas", "cuBLAS"},
    {"sm+([0-9])_xmma_*", "cuBLAS or cuDNN"},
    {"@(cublasLt|internal::gemvx)::*", "cuBLAS"},
    {"nvjet_*[0-9]x[0-9]*", "cuBLAS"},
    // These types are private to cuBLAS.
    {"*", "cuBLAS", " cublasGemvParams"},
    {"*", "cuBLAS", " cublasGemvTensor"},
    {"@(ampere|turing|volta)_*gemm_*[0-9]x[0-9]*_[ntc][ntc]", "cuBLAS or cuDNN"},
    {"?(flash::)flash_[fb]wd_*", "FlashAttention", "wd_kernel_traits<"},
    {"cutlass::*", "CUTLASS"},
    {"cutlass?(3x)_@(sm|)+([0-9])_@(tensorop|simt|wmma)_*", "CUTLASS"},
    {"?(at_cuda_detail::)cub::*", "CUB"},
    {"thrust::*", "Thrust"},
    {"@(regular|vector)_fft*", "cuFFT", "twiddle_t"},
    {"@(regular|vector)_fft*", "cuFFT", " EPT<"},
    {"cusparse::*", "cuSPARSE"},
};

const char *compute_library(const char *bare_name) {
  return library_pattern_find(compute_kernels, COUNT_OF(compute_kernels), bare_name);
}
