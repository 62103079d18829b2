// Pairs whose fault is in how the host drives its kernels.
#include "harness.h"

KERNEL solve(float *to, const float *from, int rounds) { to[GID] = relax(from[GID], rounds); }
static void solve_on(cudaStream_t stream, size_t at, size_t count, int rounds) {
  solve<<<count / 256, 256, 0, stream>>>(out + at, in + at, rounds);
}

static cudaStream_t new_stream() {
  cudaStream_t stream;
  cudaStreamCreate(&stream);
  return stream;
}

// Fifty sweeps of a small problem, launched one by one and then as a graph.
static void sweeps(cudaStream_t stream) {
  for (int sweep = 0; sweep < 25; sweep++) {
    solve_on(stream, 0, 1 << 15, 4);
    solve_on(stream, 1 << 16, 1 << 16, 4);
  }
}
PAIR(graph) {
  static cudaStream_t stream = new_stream();
  static cudaGraphExec_t ready;
  if (!after) return sweeps(stream);
  if (!ready) {
    cudaGraph_t graph;
    cudaStreamBeginCapture(stream, cudaStreamCaptureModeGlobal);
    sweeps(stream);
    cudaStreamEndCapture(stream, &graph);
    cudaGraphInstantiate(&ready, graph);
  }
  cudaGraphLaunch(ready, stream);
}

// Gain, offset and clip in three passes, and then in one.
__device__ inline float4 gained(float4 v) { return {2 * v.x, 2 * v.y, 2 * v.z, 2 * v.w}; }
__device__ inline float4 lifted(float4 v) { return {v.x + 1, v.y + 1, v.z + 1, v.w + 1}; }
__device__ inline float4 clipped(float4 v) {
  return {fminf(v.x, 2), fminf(v.y, 2), fminf(v.z, 2), fminf(v.w, 2)};
}
KERNEL gain(float4 *to, const float4 *from) { to[GID] = gained(from[GID]); }
KERNEL lift(float4 *values) { values[GID] = lifted(values[GID]); }
KERNEL clip(float4 *values) { values[GID] = clipped(values[GID]); }
KERNEL adjust(float4 *to, const float4 *from) { to[GID] = clipped(lifted(gained(from[GID]))); }
PAIR(fused) {
  float4 *to = (float4 *)out, *from = (float4 *)in;
  if (after) return adjust<<<COUNT / 1024, 256>>>(to, from);
  gain<<<COUNT / 1024, 256>>>(to, from);
  lift<<<COUNT / 1024, 256>>>(to);
  clip<<<COUNT / 1024, 256>>>(to);
}

// Each frame goes to the GPU and back, from pageable and then from pinned memory.
constexpr size_t FRAME = 1 << 23;
PAIR(pinned) {
  static float *frame = host_values(FRAME, after), *result = host_values(FRAME, after);
  cudaMemcpy(in, frame, FRAME * sizeof *in, cudaMemcpyHostToDevice);
  solve_on(nullptr, 0, FRAME, 2048);
  cudaMemcpy(result, out, FRAME * sizeof *in, cudaMemcpyDeviceToHost);
}

// Pinned frames on one stream, and then on two that take turns.
PAIR(overlapped) {
  static float *frame = host_values(FRAME, true);
  static cudaStream_t streams[] = {new_stream(), new_stream()};
  static int frames;
  int turn = frames++ % 2;
  cudaStream_t stream = streams[after ? turn : 0];
  cudaMemcpyAsync(in + turn * FRAME, frame, FRAME * sizeof *in, cudaMemcpyHostToDevice, stream);
  solve_on(stream, turn * FRAME, FRAME, 768);
}

// The host prepares each step, and waits for the kernel although it needs no result.
PAIR(no_sync) {
  solve_on(nullptr, 0, 1 << 22, 512 * compute_on_host(100000));
  if (!after) cudaDeviceSynchronize();
}

// A workspace for each step, and then one for all.
PAIR(kept_workspace) {
  static float *workspace;
  if (!after || !workspace) cudaMalloc(&workspace, FRAME * sizeof *in);
  solve<<<FRAME / 256, 256>>>(workspace, in, 256);
  solve<<<FRAME / 512, 256>>>(out, in, 512);
  if (!after) cudaFree(workspace);
}

// The host works out the same parameter for each step, and then only once.
PAIR(cached_parameter) {
  static float parameter;
  if (!after || !parameter) parameter = compute_on_host(500000);
  solve_on(nullptr, 0, 1 << 22, 512 * parameter);
}

// A thousand values go to the GPU to be scaled, and then stay on the host.
KERNEL rescale(float *values) { values[GID] = 3 * values[GID] + 1; }
PAIR(on_the_cpu) {
  constexpr int FEW = 1024;
  static float *values = host_values(FEW, false), *result = host_values(FEW, false);
  if (after) {
    for (int i = 0; i < FEW; i++) result[i] = 3 * values[i] + 1;
  } else {
    cudaMemcpy(scratch, values, FEW * sizeof *in, cudaMemcpyHostToDevice);
    rescale<<<FEW / 256, 256>>>(scratch);
    cudaMemcpy(result, scratch, FEW * sizeof *in, cudaMemcpyDeviceToHost);
  }
  host_result = result[FEW / 2];
}
