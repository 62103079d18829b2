// A pair is one step of a program, written with a fault and with the change that a report advises.
// The sizes suit an H200.
#ifndef PAIRS_HARNESS_H
#define PAIRS_HARNESS_H

#include <cstddef>

#define KERNEL extern "C" __global__ void
#define GID (blockIdx.x * (size_t)blockDim.x + threadIdx.x)

constexpr size_t COUNT = size_t{1} << 27;
// On the device, COUNT values each. `in` holds noise from 0 to 1, and `out` the result.
extern float *in, *out, *scratch;
extern double host_result;
extern int sms;

// Work on the host that cannot be optimised away, and gives the same value each time.
float compute_on_host(int rounds);
float *host_values(size_t count, bool pinned);

bool enrol(const char *name, void (*step)(bool after));
#define PAIR(name)                                                                                 \
  static void step_##name(bool after);                                                             \
  static const bool enrolled_##name = enrol(#name, step_##name);                                   \
  static void step_##name(bool after)

// Four independent chains of multiply-adds.
template <typename Real> __device__ inline Real relax(Real x, int rounds) {
  Real a = x, b = x + 1, c = x + 2, d = x + 3, k = x * Real(0.5);
#pragma unroll 16
  for (int i = 0; i < rounds; i++) a = a * k + 1, b = b * k + 1, c = c * k + 1, d = d * k + 1;
  return a + b + c + d;
}

#endif
