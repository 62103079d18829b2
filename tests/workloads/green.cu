// Keeps the 16 SMs of a green context busy, which leaves most of the GPU idle by design.
#include <cstdio>
#include <cuda.h>

extern "C" __global__ void spin(float *out) {
  float value = threadIdx.x;
  for (int i = 0; i < 20000; i++) value = value * 0.999f + 1;
  if (value < 0) *out = value;
}

int main() {
  CUdevResource whole, part;
  CUdevResourceDesc description;
  CUgreenCtx context;
  CUstream stream;
  unsigned groups = 1;
  cudaFree(nullptr);
  if (cuDeviceGetDevResource(0, &whole, CU_DEV_RESOURCE_TYPE_SM) ||
      cuDevSmResourceSplitByCount(&part, &groups, &whole, nullptr, 0, 16) ||
      cuDevResourceGenerateDesc(&description, &part, 1) ||
      cuGreenCtxCreate(&context, description, 0, CU_GREEN_CTX_DEFAULT_STREAM) ||
      cuGreenCtxStreamCreate(&stream, context, CU_STREAM_NON_BLOCKING, 0))
    return 1;
  for (int i = 0; i < 100; i++) spin<<<64, 512, 0, stream>>>(nullptr);
  return cudaStreamSynchronize(stream) != cudaSuccess;
}
