// Prints the nanoseconds of an empty launch: on the host, on the GPU when queued, and on the GPU
// and the host as a node of a graph. With and without gpucollect, that calibrates the cost of
// tracing.
#include <algorithm>
#include <chrono>
#include <cstdio>
#include <vector>

constexpr int BATCH = 200, ROUNDS = 301;

extern "C" __global__ void empty() {}
extern "C" __global__ void hold(long long cycles) {
  for (long long start = clock64(); clock64() - start < cycles;) {
  }
}

// The medians of the host's time and the GPU's. Each batch queues behind a kernel that outlasts it.
template <typename Batch> static std::pair<double, double> timed(cudaStream_t stream, Batch batch) {
  std::vector<double> host, gpu;
  cudaEvent_t first, last;
  cudaEventCreate(&first), cudaEventCreate(&last);
  for (int round = 0; round < ROUNDS; round++) {
    hold<<<1, 1, 0, stream>>>(6000000);
    cudaEventRecord(first, stream);
    auto start = std::chrono::steady_clock::now();
    batch();
    std::chrono::duration<double, std::nano> taken = std::chrono::steady_clock::now() - start;
    cudaEventRecord(last, stream);
    cudaStreamSynchronize(stream);
    float ms;
    cudaEventElapsedTime(&ms, first, last);
    host.push_back(taken.count() / BATCH), gpu.push_back(ms * 1e6 / BATCH);
  }
  std::sort(host.begin(), host.end()), std::sort(gpu.begin(), gpu.end());
  return {host[ROUNDS / 2], gpu[ROUNDS / 2]};
}

int main() {
  cudaStream_t stream;
  cudaGraph_t graph;
  cudaGraphExec_t ready;
  cudaStreamCreate(&stream);
  auto launch = [&] {
    for (int i = 0; i < BATCH; i++) empty<<<1, 32, 0, stream>>>();
  };
  auto [host, queued] = timed(stream, launch);
  cudaStreamBeginCapture(stream, cudaStreamCaptureModeGlobal);
  launch();
  cudaStreamEndCapture(stream, &graph);
  cudaGraphInstantiate(&ready, graph);
  auto [node_host, node] = timed(stream, [&] { cudaGraphLaunch(ready, stream); });
  printf("%.0f %.0f %.0f %.0f\n", host, queued, node, node_host);
  return cudaGetLastError() != cudaSuccess;
}
