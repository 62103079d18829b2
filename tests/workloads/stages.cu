// Times three ways to flip a matrix about its diagonal, one after another, as a benchmark would.
// Build with -lineinfo.
#include <cstdio>

#define KERNEL extern "C" __global__ void

constexpr int SIDE = 4096, TILE = 32, LAUNCHES = 100;

KERNEL direct(float *out, const float *in) {
  int column = blockIdx.x * TILE + threadIdx.x, row = blockIdx.y * TILE + threadIdx.y;
  out[column * SIDE + row] = in[row * SIDE + column]; // planted in direct
}

KERNEL tiled(float *out, const float *in) {
  __shared__ float tile[TILE][TILE];
  int left = blockIdx.x * TILE, top = blockIdx.y * TILE, x = threadIdx.x;
  for (int y = threadIdx.y; y < TILE; y += blockDim.y) tile[y][x] = in[(top + y) * SIDE + left + x];
  __syncthreads();
  for (int y = threadIdx.y; y < TILE; y += blockDim.y)
    out[(left + y) * SIDE + top + x] = tile[x][y]; // planted in tiled
}

KERNEL padded(float *out, const float *in) {
  __shared__ float tile[TILE][TILE + 1];
  int left = blockIdx.x * TILE, top = blockIdx.y * TILE, x = threadIdx.x;
  for (int y = threadIdx.y; y < TILE; y += blockDim.y) tile[y][x] = in[(top + y) * SIDE + left + x];
  __syncthreads();
  for (int y = threadIdx.y; y < TILE; y += blockDim.y)
    out[(left + y) * SIDE + top + x] = tile[x][y];
}

static void time_kernel(void (*kernel)(float *, const float *), int rows, float *out, float *in) {
  dim3 grid(SIDE / TILE, SIDE / TILE), block(TILE, rows);
  cudaEvent_t before, after;
  cudaEventCreate(&before);
  cudaEventCreate(&after);
  kernel<<<grid, block>>>(out, in);
  cudaEventRecord(before);
  for (int i = 0; i < LAUNCHES; i++) kernel<<<grid, block>>>(out, in);
  cudaEventRecord(after);
  cudaEventSynchronize(after);
  float milliseconds;
  cudaEventElapsedTime(&milliseconds, before, after);
  printf("%.4f\n", milliseconds);
}

int main() {
  float *in, *out;
  cudaMalloc(&in, SIDE * SIDE * sizeof *in);
  cudaMalloc(&out, SIDE * SIDE * sizeof *out);
  cudaMemset(in, 0, SIDE * SIDE * sizeof *in);
  time_kernel(direct, TILE, out, in);
  time_kernel(tiled, 8, out, in);
  time_kernel(padded, 8, out, in);
  return cudaDeviceSynchronize() != cudaSuccess;
}
