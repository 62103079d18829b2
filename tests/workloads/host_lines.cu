// Launches, copies and allocates from known lines, and multiplies with cuBLAS.
#include <cstdio>
#include <cublas_v2.h>
#include <vector>

enum { COUNT = 1 << 24, SIDE = 1024, STEPS = 200 };

template <typename T> __global__ void scale(T *values, int count) {
  int at = blockIdx.x * blockDim.x + threadIdx.x;
  if (at < count) values[at] *= 2;
}

__global__ void clear(float *values) { values[threadIdx.x] = 0; }

static inline void step(float *values) {
  scale<<<COUNT / 256, 256>>>(values, COUNT); // line: large
  scale<<<1, 256>>>(values, 256);             // line: small
  scale<<<1, 256>>>(values, 256);             // line: twin
  clear<<<1, 32>>>(values);                   // line: clear
}

int main() {
  float *values, one = 1, zero = 0;
  cudaMalloc(&values, COUNT * sizeof(float));
  cudaMemset(values, 0, COUNT * sizeof(float));
  cublasHandle_t blas;
  cublasCreate(&blas);
  std::vector<float> host(1 << 20);
  for (int i = 0; i < STEPS; i++) {
    step(values);
    float *a = values, *b = a + 2 * SIDE * SIDE, *c = b + 2 * SIDE * SIDE;
    cublasSgemm(blas, CUBLAS_OP_T, CUBLAS_OP_N, SIDE, SIDE / 2, 2 * SIDE, &one, a, 2 * SIDE, b,
                2 * SIDE, &zero, c, SIDE);
    cudaMemcpy(host.data(), values, host.size() * sizeof(float), cudaMemcpyDefault); // line: copy
  }
  printf("%g, %s\n", host[0], cudaGetErrorName(cudaDeviceSynchronize()));
}
