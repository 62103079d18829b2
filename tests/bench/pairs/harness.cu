// Usage: pairs NAME before|after [STEPS]. Prints the microseconds of a step, and a checksum.
// Without STEPS, the time is the median of five batches of a tenth of a second or so.
#include "harness.h"

#include <algorithm>
#include <chrono>
#include <cstdio>
#include <cstring>
#include <map>
#include <numeric>
#include <string>
#include <vector>

float *in, *out, *scratch;
double host_result;
int sms;

static auto &pairs() {
  static std::map<std::string, void (*)(bool)> steps;
  return steps;
}

bool enrol(const char *name, void (*step)(bool)) { return pairs().emplace(name, step).second; }

float compute_on_host(int rounds) {
  volatile float value = 1;
  for (int i = 0; i < rounds; i++) value = value * 0.5f + 1;
  return value;
}

float *host_values(size_t count, bool pinned) {
  float *values = nullptr;
  if (pinned)
    cudaMallocHost(&values, count * sizeof *values);
  else
    values = new float[count];
  for (size_t i = 0; i < count; i++) values[i] = i % 1000 * 1e-3f;
  return values;
}

KERNEL prepare(float *noise, float *zeroes) {
  noise[GID] = (unsigned)GID * 2654435761u % 1000 * 1e-3f;
  zeroes[GID] = 0;
}

static double step_us(void (*step)(bool), bool after, int steps) {
  auto start = std::chrono::steady_clock::now();
  for (int i = 0; i < steps; i++) step(after);
  cudaDeviceSynchronize();
  return std::chrono::duration<double, std::micro>(std::chrono::steady_clock::now() - start)
             .count() /
         steps;
}

int main(int argc, char **argv) {
  if (argc < 3 || !pairs().count(argv[1])) return fputs("no such pair\n", stderr), 2;
  auto step = pairs()[argv[1]];
  bool after = !strcmp(argv[2], "after");
  cudaDeviceGetAttribute(&sms, cudaDevAttrMultiProcessorCount, 0);
  for (float **values : {&in, &out, &scratch}) cudaMalloc(values, COUNT * sizeof(float));
  prepare<<<COUNT / 256, 256>>>(in, out);
  step_us(step, after, 2);
  int steps = argc > 3 ? atoi(argv[3]) : 1;
  while (argc == 3 && steps * step_us(step, after, steps) < 5e4) steps *= 2;
  std::vector<double> times(argc > 3 ? 1 : 5);
  for (double &time : times) time = step_us(step, after, steps);
  std::sort(times.begin(), times.end());
  std::vector<float> result(1 << 20);
  cudaMemcpy(result.data(), out, result.size() * sizeof(float), cudaMemcpyDeviceToHost);
  printf("%.4f %.7g\n", times[times.size() / 2],
         std::accumulate(result.begin(), result.end(), host_result));
  cudaError_t error = cudaGetLastError();
  if (error) fprintf(stderr, "%s\n", cudaGetErrorName(error));
  return error != cudaSuccess;
}
