// Programs with nothing to fix, which are the same before and after.
#include "harness.h"

#include <cublas_v2.h>

PAIR(tuned_product) {
  constexpr int SIDE = 8192;
  static cublasHandle_t blas;
  const float one = 1, zero = 0;
  if (!blas) cublasCreate(&blas);
  cublasGemmEx(blas, CUBLAS_OP_T, CUBLAS_OP_N, SIDE, SIDE, SIDE, &one, out, CUDA_R_16BF, SIDE, out,
               CUDA_R_16BF, SIDE, &zero, scratch, CUDA_R_16BF, SIDE, CUBLAS_COMPUTE_32F,
               CUBLAS_GEMM_DEFAULT);
}

KERNEL triad(float4 *a, const float4 *b, const float4 *c) {
  float4 x = b[GID], y = c[GID];
  a[GID] = {x.x + 2 * y.x, x.y + 2 * y.y, x.z + 2 * y.z, x.w + 2 * y.w};
}
PAIR(tuned_stream) { triad<<<COUNT / 1024, 256>>>((float4 *)scratch, (float4 *)in, (float4 *)out); }
