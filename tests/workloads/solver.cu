// A reaction-diffusion solver, for diffs. Usage: solver STEPS [slower|twice]
// `react` takes a little over a tenth of the kernel time. It can do a tenth more work, or run
// twice.
#include <cstdio>
#include <cstdlib>
#include <cstring>
#include <nvtx3/nvToolsExt.h>
#include <utility>

namespace {
constexpr size_t WIDTH = 8192, CELLS = WIDTH * 16384, REACTING = 1 << 21, THREADS = 256;

__global__ void diffuse(float *to, const float *from) {
  size_t i = blockIdx.x * THREADS + threadIdx.x + WIDTH;
  to[i] = (from[i - 1] + from[i + 1] + from[i - WIDTH] + from[i + WIDTH]) / 4;
}

__global__ void react(float *cells, int rounds) {
  float *cell = cells + blockIdx.x * THREADS + threadIdx.x, u = *cell, v = 0.25f;
#pragma unroll 10
  for (int round = 0; round < rounds; round++) u = u * v + 0.5f, v = v * 0.5f + 0.125f;
  *cell = u + v;
}

__global__ void total(float *sum, const float4 *cells, size_t count) {
  float own = 0;
  for (size_t i = blockIdx.x * THREADS + threadIdx.x; i < count; i += gridDim.x * THREADS)
    own += cells[i].x + cells[i].y + cells[i].z + cells[i].w;
  for (int lanes = 16; lanes; lanes /= 2) own += __shfl_down_sync(~0u, own, lanes);
  if (threadIdx.x % 32 == 0) atomicAdd(sum, own);
}
} // namespace

int main(int argc, char **argv) {
  if (argc < 2) return fputs("usage: solver STEPS [slower|twice]\n", stderr), 2;
  const char *variant = argc > 2 ? argv[2] : "";
  int rounds = strcmp(variant, "slower") ? 1000 : 1100,
      reactions = strcmp(variant, "twice") ? 1 : 2;
  float *cells, *next, *sum, mass = 0;
  cudaMalloc(&sum, sizeof *sum);
  for (float **array : {&cells, &next}) {
    cudaMalloc(array, CELLS * sizeof(float));
    cudaMemset(*array, 0, CELLS * sizeof(float));
  }
  for (int step = atoi(argv[1]); step > 0; step--) {
    nvtxRangePushA("advance");
    diffuse<<<(CELLS - 2 * WIDTH) / THREADS, THREADS>>>(next, cells);
    std::swap(cells, next);
    for (int i = 0; i < reactions; i++) react<<<REACTING / THREADS, THREADS>>>(cells, rounds);
    nvtxRangePop();
    nvtxRangePushA("check");
    cudaMemsetAsync(sum, 0, sizeof *sum);
    total<<<2048, THREADS>>>(sum, (float4 *)cells, CELLS / 4);
    cudaMemcpy(&mass, sum, sizeof mass, cudaMemcpyDeviceToHost);
    nvtxRangePop();
  }
  cudaError_t error = cudaGetLastError();
  printf("mass %.4g, %s\n", mass, cudaGetErrorName(error));
  return error != cudaSuccess;
}
