// The held-out pairs: no rule or threshold was fitted to them.
#include "harness.h"

#include <initializer_list>

// An image in square blocks of 6 by 6 threads, and then of 16 by 16.
constexpr int PIXELS = 2040;
KERNEL shade(float *to, const float *from) {
  int x = blockIdx.x * blockDim.x + threadIdx.x, y = blockIdx.y * blockDim.y + threadIdx.y;
  if (x < PIXELS && y < PIXELS) to[y * PIXELS + x] = relax(from[y * PIXELS + x], 384);
}
PAIR(square_tiles) {
  int side = after ? 16 : 6, blocks = (PIXELS + side - 1) / side;
  shade<<<dim3(blocks, blocks), dim3(side, side)>>>(out, in);
}

// A striding grid that was sized for a GPU of 48 SMs, and then for this one.
KERNEL stride_over(float *to, const float *from, size_t count) {
  for (size_t i = GID; i < count; i += gridDim.x * (size_t)blockDim.x) to[i] = relax(from[i], 320);
}
PAIR(whole_gpu) { stride_over<<<after ? 2 * sms : 48, 1024>>>(out, in, 1 << 23); }

// A Chebyshev series by Clenshaw's rule, in double precision and then in single.
template <typename Real> __global__ void clenshaw(float *to, const float *from) {
  Real x = from[GID], last = 0, older = 0;
#pragma unroll
  for (int term = 160; term; term--) {
    Real next = 2 * x * last - older + Real(1) / (term * term);
    older = last, last = next;
  }
  to[GID] = x * last - older + 2;
}
PAIR(float_series) { (after ? clenshaw<float> : clenshaw<double>)<<<1 << 16, 256>>>(out, in); }

// Each thread sums a row of a matrix, which is stored by rows and then by columns.
constexpr size_t COLUMNS = 64, LINES = COUNT / COLUMNS;
KERNEL by_columns(float *to, const float *from) {
  to[GID] = from[GID % LINES * COLUMNS + GID / LINES];
}
KERNEL sum_rows(float *to, const float *from, size_t down, size_t across) {
  float sum = 0;
#pragma unroll 8
  for (size_t column = 0; column < COLUMNS; column++) sum += from[GID * down + column * across];
  to[GID] = sum;
}
PAIR(coalesced_rows) {
  static bool stored = !after;
  if (!stored) by_columns<<<COUNT / 256, 256>>>(scratch, in);
  stored = true;
  sum_rows<<<LINES / 256, 256>>>(out, after ? scratch : in, after ? 1 : COLUMNS, after ? LINES : 1);
}

// Each thread takes the running sum of one row of a shared tile, without and with padding.
template <int WIDTH> __global__ void running_sums(float *to, const float *from) {
  __shared__ volatile float tile[128][WIDTH];
  size_t first = blockIdx.x * size_t{128 * 32};
#pragma unroll
  for (int i = threadIdx.x, k = 0; k < 32; k++, i += 128) tile[i / 32][i % 32] = from[first + i];
  __syncthreads();
  float sum = 0;
#pragma unroll
  for (int i = 0; i < 32; i++) tile[threadIdx.x][i] = sum += tile[threadIdx.x][i];
  __syncthreads();
#pragma unroll
  for (int i = threadIdx.x, k = 0; k < 32; k++, i += 128) to[first + i] = tile[i / 32][i % 32];
}
PAIR(padded_columns) { (after ? running_sums<33> : running_sums<32>)<<<1 << 14, 128>>>(out, in); }

// A histogram by atomics on global memory, and then on each block's own bins.
constexpr int BINS = 256;
KERNEL histogram(float *bins, const float *from) { atomicAdd(bins + int(from[GID] * BINS), 1); }
KERNEL histogram_by_block(float *bins, const float *from, size_t count) {
  __shared__ int own[BINS];
  own[threadIdx.x] = 0;
  __syncthreads();
  for (size_t i = GID; i < count; i += gridDim.x * (size_t)blockDim.x)
    atomicAdd(own + int(from[i] * BINS), 1);
  __syncthreads();
  atomicAdd(bins + threadIdx.x, own[threadIdx.x]);
}
PAIR(private_bins) {
  constexpr size_t VALUES = 1 << 24;
  cudaMemsetAsync(out, 0, BINS * sizeof *out);
  if (after)
    histogram_by_block<<<sms * 8, BINS>>>(out, in, VALUES);
  else
    histogram<<<VALUES / 256, 256>>>(out, in);
}

// A three-point filter whose tile has room for the widest filter, and then for this one.
KERNEL smooth(float2 *to, const float2 *from) {
  extern __shared__ float2 window[];
  float2 own = window[threadIdx.x] = from[GID];
  __syncthreads();
  float left = threadIdx.x ? window[threadIdx.x - 1].y : own.x,
        right = threadIdx.x + 1 < blockDim.x ? window[threadIdx.x + 1].x : own.y;
  to[GID] = {(left + own.x + own.y) / 4, (own.x + own.y + right) / 4};
}
PAIR(smaller_tile) {
  smooth<<<COUNT / 512, 256, after ? 2 << 10 : 48 << 10>>>((float2 *)out, (float2 *)in);
}

// Two temporaries for each step, and then for all.
KERNEL stage(float *to, const float *from, int rounds) { to[GID] = relax(from[GID], rounds) / 16; }
PAIR(kept_buffers) {
  constexpr size_t VALUES = 1 << 24;
  static float *first, *second;
  if (!after || !first)
    for (float **buffer : {&first, &second}) cudaMalloc(buffer, VALUES * sizeof *in);
  stage<<<VALUES / 256, 256>>>(first, in, 128);
  stage<<<VALUES / 256, 256>>>(second, first, 128);
  stage<<<VALUES / 256, 256>>>(out, second, 128);
  if (!after)
    for (float *buffer : {first, second}) cudaFree(buffer);
}

// An iteration whose residual is read back after each sweep, and then after each 200th.
PAIR(rare_checks) {
  static int sweeps;
  float residual;
  stage<<<1 << 12, 256>>>(out, in, 256);
  if (!after || ++sweeps % 200 == 0)
    cudaMemcpy(&residual, out, sizeof residual, cudaMemcpyDeviceToHost);
}

// Thirty sweeps of a small plate and its edge, launched one by one and then as a graph.
constexpr int PLATE = 512;
KERNEL conduct(float *to, const float *from) {
  size_t i = GID + PLATE;
  to[i] = (from[i - 1] + from[i + 1] + from[i - PLATE] + from[i + PLATE]) / 4;
}
KERNEL hold_edge(float *plate) { plate[GID] = plate[GID + (PLATE - 1) * PLATE] = 1; }
static void heat(cudaStream_t stream) {
  for (int sweep = 0; sweep < 30; sweep++) {
    float *to = sweep % 2 ? out : scratch, *from = !sweep ? in : sweep % 2 ? scratch : out;
    conduct<<<(PLATE - 2) * PLATE / 256, 256, 0, stream>>>(to, from);
    hold_edge<<<PLATE / 256, 256, 0, stream>>>(to);
  }
}
PAIR(stencil_graph) {
  static cudaStream_t stream;
  static cudaGraphExec_t ready;
  if (!stream) cudaStreamCreate(&stream);
  if (!after) return heat(stream);
  if (!ready) {
    cudaGraph_t graph;
    cudaStreamBeginCapture(stream, cudaStreamCaptureModeGlobal);
    heat(stream);
    cudaStreamEndCapture(stream, &graph);
    cudaGraphInstantiate(&ready, graph);
  }
  cudaGraphLaunch(ready, stream);
}
