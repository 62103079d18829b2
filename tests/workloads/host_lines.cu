// Launches, copies and allocates from known lines, and multiplies with cuBLAS.
#include <cstdio>
#include <cublas_v2.h>
#include <vector>

enum { COUNT = 1 << 24, STEPS = 200 };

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

static cudaGraphExec_t nested_graph(float *values, cudaStream_t stream) {
  cudaGraph_t child, outer;
  cudaGraphNode_t node;
  cudaGraphExec_t executable;
  cudaStreamBeginCapture(stream, cudaStreamCaptureModeGlobal);
  clear<<<1, 64, 0, stream>>>(values); // line: captured
  clear<<<1, 96, 0, stream>>>(values); // line: captured_next
  cudaStreamEndCapture(stream, &child);
  cudaGraphCreate(&outer, 0);
  cudaGraphAddChildGraphNode(&node, outer, nullptr, 0, child);
  cudaGraphInstantiate(&executable, outer);
  return executable;
}

int main() {
  float *values, one = 1, zero = 0;
  cudaMalloc(&values, COUNT * sizeof(float));
  cudaMemset(values, 0, COUNT * sizeof(float));
  const int m = 1024, n = 512, k = 2048;
  const cublasOperation_t t = CUBLAS_OP_T, plain = CUBLAS_OP_N;
  cublasHandle_t blas;
  cublasCreate(&blas);
  std::vector<float> host(1 << 20);
  cudaStream_t stream;
  cudaStreamCreate(&stream);
  cudaGraphExec_t graph = nested_graph(values, stream);
  for (int i = 0; i < STEPS; i++) {
    cudaGraphLaunch(graph, stream);
    step(values);
    float *a = values, *b = a + m * k, *c = b + k * n;
    cublasSgemm(blas, t, plain, m, n, k, &one, a, k, b, k, &zero, c, m); // line: product
    cudaMemcpy(host.data(), values, host.size() * sizeof(float), cudaMemcpyDefault); // line: copy
  }
  printf("%g, %s\n", host[0], cudaGetErrorName(cudaDeviceSynchronize()));
}
