// Pairs whose fault is in a kernel.
#include "harness.h"

#include <cuda_fp16.h>

template <int TERMS> __device__ inline float power_sum(float x) {
  float sum = 1;
#pragma unroll
  for (int term = TERMS; term; term--) sum = sum * x + 1.0f / (term * term);
  return sum;
}
template <int TERMS> __device__ inline float4 power_sums(float4 x) {
  return {power_sum<TERMS>(x.x / 2), power_sum<TERMS>(x.y / 2), power_sum<TERMS>(x.z / 2),
          power_sum<TERMS>(x.w / 2)};
}

// A function of each sample, stored as floats and then as halves. Arithmetic is the next budget.
KERNEL curve(float4 *to, const float4 *from) { to[GID] = power_sums<40>(from[GID]); }
struct __align__(8) half4 {
  half2 low, high;
};
KERNEL narrow(half *to, const float *from) { to[GID] = from[GID]; }
KERNEL widen(float *to, const half *from) { to[GID] = from[GID]; }
KERNEL curve_of_halves(half4 *to, const half4 *from) {
  half4 x = from[GID];
  float4 y = power_sums<40>({x.low.x, x.low.y, x.high.x, x.high.y});
  to[GID] = {{y.x, y.y}, {y.z, y.w}};
}
PAIR(half_storage) {
  if (!after) return curve<<<COUNT / 1024, 256>>>((float4 *)out, (float4 *)in);
  static bool stored;
  half *from = (half *)scratch, *to = from + COUNT;
  if (!stored) narrow<<<COUNT / 256, 256>>>(from, in);
  curve_of_halves<<<COUNT / 1024, 256>>>((half4 *)to, (half4 *)from);
  if (!stored) widen<<<COUNT / 256, 256>>>(out, to);
  stored = true;
}

// A series with twice the terms that it needs. DRAM is the next budget.
template <int TERMS> __global__ void series(float4 *to, const float4 *from) {
  to[GID] = power_sums<TERMS>(from[GID]);
}
PAIR(shorter_series) {
  (after ? series<36> : series<76>)<<<COUNT / 1024, 256>>>((float4 *)out, (float4 *)in);
}

// An iteration in double precision that converges as well in single.
template <typename Real> __global__ void iterate(float *to, const float *from) {
  to[GID] = relax<Real>(from[GID], 256);
}
PAIR(single_precision) { (after ? iterate<float> : iterate<double>)<<<1 << 15, 256>>>(out, in); }

// A difference stencil that reserves far more shared memory than its tile takes.
KERNEL differences(float *to, const float *from, size_t count) {
  extern __shared__ float tile[];
  for (size_t i = GID; i < count; i += gridDim.x * (size_t)blockDim.x) {
    tile[threadIdx.x] = from[i];
    __syncwarp();
    to[i] = tile[threadIdx.x] + tile[threadIdx.x ^ 1];
    __syncwarp();
  }
}
PAIR(less_shared_memory) {
  static auto allowed =
      cudaFuncSetAttribute(differences, cudaFuncAttributeMaxDynamicSharedMemorySize, 100 << 10);
  differences<<<sms * 64, 256, after || allowed ? 1 << 10 : 100 << 10>>>(out, in, COUNT);
}

// One item for each thread, in the shape that the caller picks.
KERNEL settle(float *to, const float *from, size_t count, int rounds) {
  if (GID < count) to[GID] = relax(from[GID], rounds);
}
static void settle_in_blocks_of(int threads, size_t count, int rounds) {
  settle<<<(count + threads - 1) / threads, threads>>>(out, in, count, rounds);
}
PAIR(whole_warps) { settle_in_blocks_of(after ? 128 : 40, 1 << 22, 512); }
PAIR(more_blocks) { settle_in_blocks_of(after ? 128 : 1024, 32 * 1024, 30000); }
PAIR(smaller_last_wave) { settle_in_blocks_of(after ? 128 : 1024, (sms + 12) * 1024, 20000); }

// Sums of rows of very different lengths: a block for each row, and then for each equal piece.
constexpr int ROWS = 1024, PIECE = 1 << 14, LONG_PIECES = 128, LONG_ROWS = 8;
KERNEL row_sums(float *to, const float *from, bool in_pieces) {
  int block = blockIdx.x, long_blocks = in_pieces ? LONG_ROWS * LONG_PIECES : LONG_ROWS;
  size_t first = block >= long_blocks ? block - long_blocks + LONG_ROWS * LONG_PIECES
                 : in_pieces          ? block
                                      : block * LONG_PIECES;
  int length = block < long_blocks && !in_pieces ? LONG_PIECES * PIECE : PIECE;
  float sum = 0;
  for (int i = threadIdx.x; i < length; i += blockDim.x) sum += relax(from[first * PIECE + i], 32);
  to[GID] = sum;
}
PAIR(even_pieces) {
  row_sums<<<after ? ROWS - LONG_ROWS + LONG_ROWS * LONG_PIECES : ROWS, 256>>>(out, in, after);
}

// Particles of two kinds with a rule each: mixed, and then sorted so that a warp has one kind.
KERNEL advance(float *to, const float *from, bool sorted) {
  size_t i = sorted ? (GID & ~size_t{63}) + GID % 32 * 2 + GID / 32 % 2 : GID;
  float x = from[i], y = 1;
  if (i % 2) {
    x = relax(x, 256);
  } else {
#pragma unroll 16
    for (int round = 0; round < 512; round++) x = x * 0.5f + y, y = y * 0.25f + 1;
  }
  to[i] = x;
}
PAIR(sorted_kinds) { advance<<<1 << 15, 256>>>(out, in, after); }

// One field of each record: from records of eight, and then from an array of its own.
KERNEL extract(float *to, const float *from) { to[GID] = from[GID * 8]; }
KERNEL scale_field(float *to, const float *from, int stride) {
  float x[4];
  size_t threads = gridDim.x * (size_t)blockDim.x;
  for (int i = 0; i < 4; i++) x[i] = from[(GID + i * threads) * stride];
  for (int i = 0; i < 4; i++) to[GID + i * threads] = 3 * x[i];
}
PAIR(struct_of_arrays) {
  static bool split = !after;
  if (!split) extract<<<COUNT / 8 / 256, 256>>>(scratch, in);
  split = true;
  scale_field<<<COUNT / 8 / 1024, 256>>>(out, after ? scratch : in, after ? 1 : 8);
}

// A transpose through a tile, without and with a column of padding.
constexpr int SIDE = 8192;
template <int WIDTH> __global__ void transpose(float *to, const float *from) {
  __shared__ float tile[32][WIDTH];
  int x = threadIdx.x, across = blockIdx.x * 32, down = blockIdx.y * 32;
#pragma unroll
  for (int y = 0; y < 32; y += 4)
    tile[y + threadIdx.y][x] = from[(down + y + threadIdx.y) * SIDE + across + x];
  __syncthreads();
#pragma unroll
  for (int y = 0; y < 32; y += 4)
    to[(across + y + threadIdx.y) * SIDE + down + x] = tile[x][y + threadIdx.y];
}
PAIR(padded_tile) {
  (after ? transpose<33> : transpose<32>)<<<dim3(SIDE / 32, SIDE / 32), dim3(32, 4)>>>(out, in);
}

// A state of 48 values for each thread, under launch bounds that leave it 32 registers, and not.
template <int BLOCKS>
__global__ __launch_bounds__(256, BLOCKS) void diffuse(float *to, const float *from, int rounds) {
  float state[48], sum = 0;
#pragma unroll
  for (int i = 0; i < 48; i++) state[i] = from[GID] + i;
  for (int round = 0; round < rounds; round++)
#pragma unroll
    for (int i = 0; i < 48; i++) state[i] = state[(i + 7) % 48] * 0.5f + 0.25f * state[i] + 1;
#pragma unroll
  for (int i = 0; i < 48; i++) sum += state[i];
  to[GID] = sum;
}
PAIR(enough_registers) { (after ? diffuse<2> : diffuse<8>)<<<1 << 12, 256>>>(out, in, 50); }

// A sum by one atomic for each thread, and then for each warp of a grid that strides.
KERNEL sum_by_thread(float *total, const float *from) { atomicAdd(total, from[GID] > 0.5f); }
KERNEL sum_by_warp(float *total, const float *from, size_t count) {
  float sum = 0;
  for (size_t i = GID; i < count; i += gridDim.x * (size_t)blockDim.x) sum += from[i] > 0.5f;
  for (int lanes = 16; lanes; lanes /= 2) sum += __shfl_down_sync(~0u, sum, lanes);
  if (threadIdx.x % 32 == 0) atomicAdd(total, sum);
}
PAIR(fewer_atomics) {
  cudaMemsetAsync(out, 0, sizeof *out);
  if (after)
    sum_by_warp<<<sms * 2, 256>>>(out, in, 1 << 20);
  else
    sum_by_thread<<<1 << 12, 256>>>(out, in);
}

// Each block scales its values by their sum, which one thread adds up, and then all of them do.
KERNEL normalise(float *to, const float *from, bool together) {
  __shared__ float values[512], total;
  float x = values[threadIdx.x] = from[GID], sum = together ? x : 0;
  if (together) {
    for (int lanes = 16; lanes; lanes /= 2) sum += __shfl_xor_sync(~0u, sum, lanes);
    values[threadIdx.x] = sum;
  }
  __syncthreads();
  if (!threadIdx.x) {
    sum = 0;
    for (int i = 0; i < blockDim.x; i += together ? 32 : 1) sum += values[i];
    total = sum;
  }
  __syncthreads();
  to[GID] = x / total;
}
PAIR(shared_sum) { normalise<<<1 << 15, 512>>>(out, in, after); }
