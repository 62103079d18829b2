// Programs that a careless profiler would hang, break or miscount. Usage: hazards NAME
// Each prints a result that must be the same with and without the collector.
#include <atomic>
#include <chrono>
#include <cstdio>
#include <cstring>
#include <cuda_profiler_api.h>
#include <nvtx3/nvToolsExt.h>
#include <thread>
#include <unistd.h>
#include <vector>

#define KERNEL extern "C" __global__ void

// Neither launch of a pair can end before the other has started.
KERNEL meet(volatile int *flags, int mine, int round) {
  flags[mine] = round;
  __threadfence();
  while (flags[1 - mine] < round) {
  }
}

KERNEL count(int *total, int spins) {
  float value = threadIdx.x;
  for (int i = 0; i < spins; i++) value = value * 0.999f + 1;
  if (value > 0 && blockIdx.x + threadIdx.x == 0) atomicAdd(total, 1);
}

// Block 0 works `factor` times as long as the others, so the kernel has two phases.
KERNEL lopsided(int *total, int spins, int factor) {
  float a = threadIdx.x, b = 1;
  if (blockIdx.x == 0) spins *= factor;
  for (int i = 0; i < spins; i++) {
    a = a * 0.999f + 1;
    b = b * 0.999f + 1;
  }
  if (a + b > 0 && blockIdx.x + threadIdx.x == 0) atomicAdd(total, 1);
}

KERNEL stream_copy(float4 *to, const float4 *from) {
  size_t i = blockIdx.x * (size_t)blockDim.x + threadIdx.x;
  to[i] = from[i];
}

static int *total;

static void nap_ms(int ms) { std::this_thread::sleep_for(std::chrono::milliseconds(ms)); }

static cudaStream_t new_stream() {
  cudaStream_t stream;
  cudaStreamCreateWithFlags(&stream, cudaStreamNonBlocking);
  return stream;
}

// The first kernel of each pair is always still running when the second is launched.
static void mutual_wait() {
  cudaStream_t first = new_stream(), second = new_stream();
  for (int round = 1; round <= 3000; round++) {
    meet<<<1, 32, 0, first>>>(total + 1, 0, round);
    meet<<<1, 64, 0, second>>>(total + 1, 1, round);
    count<<<264, 256, 0, second>>>(total, 20000);
    cudaDeviceSynchronize();
  }
}

static cudaGraphExec_t capture_counts(cudaStream_t stream, int nodes, int nap_between_ms) {
  cudaGraph_t graph;
  cudaGraphExec_t runnable = nullptr;
  cudaStreamBeginCapture(stream, cudaStreamCaptureModeGlobal);
  for (int i = 0; i < nodes; i++) {
    count<<<132, 128, 0, stream>>>(total, 2000);
    nap_ms(nap_between_ms);
  }
  if (cudaStreamEndCapture(stream, &graph) == cudaSuccess) cudaGraphInstantiate(&runnable, graph);
  return runnable;
}

// One thread is nearly always capturing while another makes sampler switches fall due.
static void capture() {
  std::atomic<bool> done(false);
  std::thread launching([&] {
    cudaStream_t stream = new_stream();
    while (!done) {
      count<<<264, 256, 0, stream>>>(total + 1, 20000);
      nap_ms(1);
    }
  });
  cudaStream_t stream = new_stream();
  for (int round = 0; round < 6; round++) {
    cudaGraphLaunch(capture_counts(stream, 100, 3), stream);
    cudaStreamSynchronize(stream);
    nap_ms(round * 10);
  }
  done = true;
  launching.join();
}

static void graph() {
  cudaStream_t stream = new_stream();
  cudaGraphExec_t runnable = capture_counts(stream, 10, 0);
  for (int i = 0; i < 100; i++) cudaGraphLaunch(runnable, stream);
}

// 64,000 launches, among copies and allocations.
static void threads() {
  std::vector<std::thread> workers;
  for (int t = 0; t < 64; t++)
    workers.emplace_back([] {
      cudaStream_t stream = new_stream();
      for (int i = 0; i < 1000; i++) {
        count<<<4, 64, 0, stream>>>(total, 200);
        if (i % 250) continue;
        int *scratch, zero = 0;
        cudaMalloc(&scratch, 4096);
        cudaMemcpyAsync(scratch, &zero, sizeof zero, cudaMemcpyHostToDevice, stream);
        cudaStreamSynchronize(stream);
        cudaFree(scratch);
      }
    });
  for (std::thread &worker : workers) worker.join();
}

// Host work, one short kernel, more host work, then a kernel that was never seen before.
static void late() {
  const size_t bytes = 256 << 20;
  float4 *from, *to;
  cudaMalloc(&from, bytes);
  cudaMalloc(&to, bytes);
  nap_ms(1000);
  nvtxRangePushA("first");
  stream_copy<<<bytes / sizeof *to / 256, 256>>>(to, from);
  cudaDeviceSynchronize();
  nvtxRangePop();
  nap_ms(300);
  count<<<2112, 256>>>(total, 20000);
}

// Two kernels of some 100 ms, each launched once and each far longer than a dense burst.
static void slow() {
  count<<<2112, 256>>>(total, 2000000);
  lopsided<<<528, 256>>>(total, 1000000, 40);
}

// The context dies while its stalls are being sampled, and a new one takes its place.
static void reset() {
  for (int round = 0; round < 2; round++) {
    cudaDeviceReset();
    cudaMalloc(&total, 3 * sizeof *total);
    cudaMemset(total, 0, 3 * sizeof *total);
    for (int i = 0; i < 100; i++) count<<<2112, 256>>>(total, 4000);
    cudaDeviceSynchronize();
  }
}

// A host thread writes to pinned and managed memory all the while. None of that may be undone.
static void host_writes() {
  volatile int *pinned, *managed;
  cudaMallocHost((void **)&pinned, 4096);
  cudaMallocManaged((void **)&managed, 4096);
  *managed = 0;
  *pinned = 0;
  std::atomic<bool> done(false);
  int written = 0;
  std::thread writer([&] {
    for (; !done; written++, nap_ms(1)) {
      *pinned = *pinned + 1;
      *managed = *managed + 1;
    }
  });
  for (int i = 0; i < 20; i++) count<<<2112, 256>>>(total, 20000);
  cudaDeviceSynchronize();
  done = true;
  writer.join();
  if (*pinned != written || *managed != written)
    printf("of %d writes, %d and %d are left\n", written, *pinned, *managed);
}

// With no other thread, pinned and managed memory stand in the way of no replay.
static void managed() {
  int *sum;
  cudaMallocManaged(&sum, sizeof *sum);
  *sum = 0;
  for (int i = 0; i < 20; i++) count<<<2112, 256>>>(sum, 20000);
  cudaMemcpy(total, sum, sizeof *sum, cudaMemcpyDefault);
}

// The kernel cannot end until its launching thread has gone on to release it.
static void handshake() {
  volatile int *flags;
  cudaMallocHost((void **)&flags, 2 * sizeof *flags);
  flags[1] = 0;
  for (int round = 1; round <= 20; round++) {
    meet<<<1, 32>>>(flags, 0, round);
    flags[1] = round;
    count<<<264, 256>>>(total, 20000);
    cudaDeviceSynchronize();
  }
}

static long resident_mb(pid_t process) {
  char path[32];
  long pages = 0;
  snprintf(path, sizeof path, "/proc/%d/statm", process);
  if (FILE *file = fopen(path, "r")) {
    if (fscanf(file, "%*d %ld", &pages) != 1) pages = 0;
    fclose(file);
  }
  return pages * getpagesize() >> 20;
}

// Thirty million kernels. It prints its memory and its parent's, a fifth of the way and at the end.
static void nodes() {
  cudaStream_t stream = new_stream();
  cudaGraph_t graph;
  cudaGraphExec_t runnable;
  cudaStreamBeginCapture(stream, cudaStreamCaptureModeGlobal);
  for (int i = 0; i < 1000; i++) count<<<1, 32, 0, stream>>>(total, 0);
  cudaStreamEndCapture(stream, &graph);
  cudaGraphInstantiate(&runnable, graph);
  long own = 0, parents = 0;
  for (int i = 0; i < 30000; i++) {
    if (i == 6000) own = resident_mb(getpid()), parents = resident_mb(getppid());
    cudaGraphLaunch(runnable, stream);
    if (i % 50 == 0) cudaStreamSynchronize(stream); // Else the queue's depth would set the memory.
  }
  printf("program: %ld MB, then %ld MB; parent: %ld MB, then %ld MB\n", own, resident_mb(getpid()),
         parents, resident_mb(getppid()));
}

// The host takes the memory back between launches.
static void paging() {
  const size_t bytes = 32 << 20;
  float4 *from, *to;
  cudaMallocManaged(&from, bytes);
  cudaMalloc(&to, bytes);
  for (int i = 0; i < 20; i++) {
    memset(from, i, bytes);
    stream_copy<<<bytes / sizeof *to / 256, 256>>>(to, from);
    cudaDeviceSynchronize();
  }
}

// Another user of the GPU, which keeps its DRAM busy for a minute.
static void neighbour() {
  const size_t bytes = 1 << 30;
  float4 *from, *to;
  cudaMalloc(&from, bytes);
  cudaMalloc(&to, bytes);
  puts("busy"), fflush(stdout);
  for (int i = 0; i < 100000; i++) stream_copy<<<bytes / sizeof *to / 256, 256>>>(to, from);
}

// Of nine batches, three are asked for, and the queue is never drained for them.
static void profiled() {
  for (int batch = 0; batch < 9; batch++) {
    if (batch % 3 == 1) cudaProfilerStart();
    for (int i = 0; i < 100; i++) count<<<2112, 256>>>(total, 20000);
    if (batch % 3 == 1) cudaProfilerStop();
  }
}

// The same with a graph, which goes on being launched.
static void profiled_graph() {
  cudaStream_t stream = new_stream();
  cudaGraphExec_t runnable = capture_counts(stream, 10, 0);
  for (int batch = 0; batch < 9; batch++) {
    if (batch % 3 == 1) cudaProfilerStart();
    for (int i = 0; i < 100; i++) cudaGraphLaunch(runnable, stream);
    if (batch % 3 == 1) cudaStreamSynchronize(stream);
    if (batch % 3 == 1) cudaProfilerStop();
  }
}

// Some four seconds of one kernel.
static void steady() {
  for (int i = 0; i < 10000; i++) {
    count<<<2112, 256>>>(total, 20000);
    if (i % 20 == 0) cudaDeviceSynchronize();
  }
}

// Much of the above at once, for a quarter of a second. It first prints its pid.
static void medley() {
  // Loading a kernel waits for those that run, so it must not happen between a pair.
  cudaFuncAttributes traits;
  cudaFuncGetAttributes(&traits, count), cudaFuncGetAttributes(&traits, meet);
  printf("%d\n", getpid()), fflush(stdout);
  std::thread other([] {
    cudaStream_t stream = new_stream();
    for (int i = 0; i < 120; i++) count<<<264, 256, 0, stream>>>(total, 20000), nap_ms(2);
  });
  cudaStream_t first = new_stream(), second = new_stream();
  cudaGraphExec_t runnable = nullptr;
  for (int round = 1; round <= 60; round++) {
    meet<<<1, 32, 0, first>>>(total + 1, 0, round);
    meet<<<1, 64, 0, second>>>(total + 1, 1, round);
    count<<<264, 256, 0, second>>>(total, 20000);
    if (round % 30 == 1) runnable = capture_counts(first, 10, 1);
    cudaGraphLaunch(runnable, first);
    cudaStreamSynchronize(first), cudaStreamSynchronize(second);
    nap_ms(3);
  }
  other.join();
}

// The first stream is made once the program has settled, and then a kernel waits for a set in it.
static void late_streams() {
  meet<<<1, 32>>>(total + 1, 0, 0);
  for (int i = 0; i < 400; i++) count<<<264, 256>>>(total, 20000);
  cudaStream_t other = new_stream();
  cudaDeviceSynchronize();
  meet<<<1, 32>>>(total + 1, 0, 1);
  cudaMemsetAsync(total + 2, 1, sizeof *total, other);
}

static void launch_once(cudaGraph_t graph) {
  cudaGraphExec_t runnable;
  cudaGraphInstantiate(&runnable, graph);
  cudaGraphLaunch(runnable, 0);
}

// One graph is only a conditional node, with a kernel inside, and the other is only an empty node.
static void empty_graphs() {
  cudaGraph_t graphs[2];
  cudaGraphNode_t node;
  for (cudaGraph_t &graph : graphs) cudaGraphCreate(&graph, 0);
  cudaGraphNodeParams condition = {cudaGraphNodeTypeConditional};
  cudaGraphConditionalHandleCreate(&condition.conditional.handle, graphs[0], 1,
                                   cudaGraphCondAssignDefault);
  condition.conditional.size = 1;
#if CUDART_VERSION >= 13000
  cudaGraphAddNode(&node, graphs[0], nullptr, nullptr, 0, &condition);
#else
  cudaGraphAddNode(&node, graphs[0], nullptr, 0, &condition);
#endif
  int spins = 2000;
  void *arguments[] = {&total, &spins};
  cudaKernelNodeParams kernel = {(void *)count, dim3(132), dim3(128), 0, arguments};
  cudaGraphAddKernelNode(&node, condition.conditional.phGraph_out[0], nullptr, 0, &kernel);
  cudaGraphAddEmptyNode(&node, graphs[1], nullptr, 0);
  for (cudaGraph_t graph : graphs) launch_once(graph);
}

int main(int argc, char **argv) {
  const struct {
    const char *name;
    void (*run)();
  } hazards[] = {{"wait", mutual_wait},
                 {"capture", capture},
                 {"graph", graph},
                 {"threads", threads},
                 {"late", late},
                 {"slow", slow},
                 {"reset", reset},
                 {"writes", host_writes},
                 {"handshake", handshake},
                 {"managed", managed},
                 {"nodes", nodes},
                 {"paging", paging},
                 {"neighbour", neighbour},
                 {"profiled", profiled},
                 {"profiled_graph", profiled_graph},
                 {"steady", steady},
                 {"medley", medley},
                 {"late_streams", late_streams},
                 {"empty_graphs", empty_graphs}};
  for (const auto &hazard : hazards) {
    if (argc != 2 || strcmp(argv[1], hazard.name)) continue;
    int result = 0;
    cudaMalloc(&total, 3 * sizeof *total);
    cudaMemset(total, 0, 3 * sizeof *total);
    cudaDeviceSynchronize();
    hazard.run();
    cudaDeviceSynchronize();
    cudaMemcpy(&result, total, sizeof result, cudaMemcpyDeviceToHost);
    cudaError_t error = cudaGetLastError();
    printf("%s: %d, %s\n", hazard.name, result, cudaGetErrorName(error));
    return error != cudaSuccess;
  }
  fputs("usage: hazards NAME, where NAME is one of", stderr);
  for (const auto &hazard : hazards) fprintf(stderr, " %s", hazard.name);
  return fputc('\n', stderr), 2;
}
