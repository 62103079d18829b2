// A program for the mock GPU. Usage: program STEP... where each step is NAME or NAME:NUMBER.
#include "tests/support/mock_cuda/mock_cuda.h"

#include <cudaProfiler.h>
#include <nvtx3/nvToolsExt.h>
#include <signal.h>
#include <stdatomic.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/wait.h>
#include <unistd.h>

static struct mock_kernel
    streaming = {"streaming", "long_scoreboard", 300 * MICROSECOND, 0.9, 0.1},
    crunching = {"_Z9crunchingIfEvPT_", "wait", 200 * MICROSECOND, 0, 0.95},
    chasing = {"chasing", "long_scoreboard", 250 * MICROSECOND, 0.05, 0.02, .line = 12},
    all_reduce = {"ncclDevKernel_AllReduce", "wait", 100 * MICROSECOND, 0, 0.1},
    newcomer = {"newcomer", "wait", 400 * MICROSECOND, 0.7, 0.2, .prefers_shared = true},
    brief = {"brief", "wait", MICROSECOND, 0, 0.5},
    waiter = {"waiter", "wait", 100 * MICROSECOND, 0, 0.1, .waits_for_next = true},
    slow = {"slow", "wait", 50 * MILLISECOND, 0, 0.9},
    faulting = {"faulting", "long_scoreboard", MILLISECOND, 0.01, 0.01, .faults = true},
    timeless = {"timeless", "wait", MICROSECOND, .untimed = true};

static void launch(struct mock_kernel *kernel) {
  cuLaunchKernel((CUfunction)kernel, 8 * MOCK_SMS, 1, 1, 256, 1, 1, 0, nullptr, nullptr, nullptr);
}

static void start(int unused) {
  CUcontext context;
  cuInit(0);
  cuDevicePrimaryCtxRetain(&context, 0);
}

static void loop(int count) {
  for (int i = 0; i < count; i++) launch(&streaming), launch(&crunching), launch(&chasing);
  cuCtxSynchronize();
}

static void new_kernel(int count) {
  while (count--) launch(&newcomer);
  cuCtxSynchronize();
}

// Launches each of three block sizes with each grid size, once for every warp in the block.
static void launch_configs(int grids) {
  for (unsigned round = 1; round <= 3; round++)
    for (unsigned grid = 1; grid <= (unsigned)grids; grid++)
      for (unsigned warps = round; warps <= 3; warps++)
        cuLaunchKernel((CUfunction)&brief, grid, 1, 1, 32 * warps, 1, 1, 0, nullptr, nullptr,
                       nullptr);
  cuCtxSynchronize();
}

static void pairs(int count) {
  while (count--) launch(&waiter), launch(&crunching), launch(&streaming), cuCtxSynchronize();
}

static void launch_graph(struct mock_kernel **nodes, int count) {
  CUgraphExec executable;
  cuGraphInstantiateWithFlags(&executable, (CUgraph)nodes, 0);
  while (count--) cuGraphLaunch(executable, nullptr);
  cuCtxSynchronize();
}

static void graph(int count) {
  static struct mock_kernel *nodes[] = {&streaming, &crunching, nullptr};
  launch_graph(nodes, count);
}

// As PyTorch does, it first launches the graph's kernel outside it.
static void small_graph(int count) {
  static struct mock_kernel small = {"small", "wait", 5 * MICROSECOND, 0, 0.5},
                            *nodes[] = {&small, nullptr};
  launch(&small), cuCtxSynchronize();
  launch_graph(nodes, count);
}

static void freeing_graph(int count) {
  static struct mock_kernel frees, *nodes[] = {&frees, nullptr};
  launch_graph(nodes, count);
}

static void recapture(int count) {
  begin_recapture();
  while (count--) launch(&newcomer);
  cuStreamEndCapture(nullptr, nullptr);
}

static void stream(int unused) { cuStreamCreate(nullptr, CU_STREAM_NON_BLOCKING); }

// The argument of these two is a CUmemLocationType.
static void pool(int type) {
  cuMemPoolCreate(nullptr, &(CUmemPoolProps){CU_MEM_ALLOCATION_TYPE_PINNED, .location.type = type});
}
static void physical(int type) {
  cuMemCreate(nullptr, 1,
              &(CUmemAllocationProp){CU_MEM_ALLOCATION_TYPE_PINNED, .location.type = type}, 0);
}

// Names its ranges as PyTorch's emit_nvtx does.
static void operators(int count) {
  for (int i = 0; i < count; i++) {
    char name[64];
    snprintf(name, sizeof name,
             i % 2 ? "aten::add, seq = %1$d, op_id = %1$d" : "aten::add, op_id = %d", i);
    nvtxRangePushA(name), launch(&brief), nvtxRangePop();
  }
}

static void push_wide(int unused) { nvtxRangePushW(L"\u00e9tape \u524d\u5411 \U0001f680"); }
static void become(int user) {
  if (setuid((uid_t)user)) abort();
}

static void *launch_thousand(void *unused) {
  for (int i = 0; i < 1000; i++) launch(&brief);
  return nullptr;
}

static void threads(int count) {
  pthread_t workers[64];
  for (int i = 0; i < count; i++) pthread_create(&workers[i], nullptr, launch_thousand, nullptr);
  // NOLINTNEXTLINE(clang-analyzer-security.ArrayBound): no test asks for more threads than fit.
  while (count--) pthread_join(workers[count], nullptr);
  cuCtxSynchronize();
}

static void *loop_often(void *unused) {
  for (int i = 0; i < 100; i++) loop(3);
  return nullptr;
}

// Another thread makes sampler switches fall due, while this one is nearly always capturing.
static void capture(int count) {
  pthread_t other;
  pthread_create(&other, nullptr, loop_often, nullptr);
  while (count--) {
    cuStreamBeginCapture(nullptr, CU_STREAM_CAPTURE_MODE_GLOBAL);
    for (int i = 0; i < 20; i++) launch(&newcomer), clock_sleep(MILLISECOND);
    cuStreamEndCapture(nullptr, nullptr);
    clock_sleep(100 * MICROSECOND);
  }
  pthread_join(other, nullptr);
}

static void forks(int count) {
  while (count--) {
    if (fork()) continue;
    if (count % 3 == 1) execlp("true", "true", nullptr);
    if (count % 3 == 2) raise(SIGKILL);
    exit(0);
  }
  while (wait(nullptr) > 0) continue;
}

static void queue_slow(int count) {
  while (count--) launch(&slow);
}

static void paging(int count) {
  cuMemAllocManaged(nullptr, 1 << 20, 0);
  while (count--) launch(&faulting);
  cuCtxSynchronize();
}

// Repeats the loop for `ms` milliseconds.
static void steady(int ms) {
  for (int64_t end_ns = clock_steady_ns() + ms * MILLISECOND; clock_steady_ns() < end_ns;) loop(10);
}

static void *launch_for_ever(void *unused) {
  for (;;) launch(&brief), clock_sleep(10 * MICROSECOND);
  return nullptr;
}

static void racer(int unused) {
  pthread_t thread;
  pthread_create(&thread, nullptr, launch_for_ever, nullptr);
  pthread_detach(thread);
}

static void launch_at_exit(void) { new_kernel(3); }
static void destructor(int unused) { atexit(launch_at_exit); }

// Another profiler, which throws away what it gets.
static void lend(uint8_t **buffer, size_t *size, size_t *most) { *buffer = malloc(*size = 4096); }
static void discard(CUcontext context, uint32_t stream, uint8_t *buffer, size_t size, size_t used) {
  free(buffer);
}
static void ignore(void *data, CUpti_CallbackDomain domain, CUpti_CallbackId id, const void *call) {
}
static void other_profiler(int unused) {
  cuptiSubscribe(nullptr, ignore, nullptr);
  cuptiActivityRegisterCallbacks(lend, discard);
}

// Times `count` launches of each of nine kernels in turn, and prints the microseconds of a launch.
static void stages(int count) {
  static struct mock_kernel kernels[9];
  static char names[COUNT_OF(kernels)][8];
  CUevent before, after;
  cuEventCreate(&before, CU_EVENT_DEFAULT), cuEventCreate(&after, CU_EVENT_DEFAULT);
  for (size_t k = 0; k < COUNT_OF(kernels); k++) {
    snprintf(names[k], sizeof names[k], "stage%zu", k);
    kernels[k] = (struct mock_kernel){names[k], "wait", 400 * MICROSECOND, 0.8, 0.1};
    float milliseconds;
    cuEventRecord(before, nullptr);
    for (int i = 0; i < count; i++) launch(&kernels[k]);
    cuEventRecord(after, nullptr), cuCtxSynchronize();
    mock_elapsed_time(&milliseconds, before, after);
    printf("%.0f\n", 1000 * milliseconds / (float)count);
  }
}

static void copy(int bytes) { cuMemcpyHtoD(0, nullptr, (size_t)bytes), cuCtxSynchronize(); }

// The first two launches have the same kernel and the same depth of stack.
static void lines(int count) {
  while (count--) {
    launch(&brief);     // line: first
    launch(&brief);     // line: second
    launch(&streaming); // line: heavy
    copy(1000);         // line: copy
  }
}

static void products(int count) {
  while (count--) {
    mock_cublas_log("A=0X1 Adesc=[type=R_16BF rows=64 cols=32 ld=64 batchCount=8] B=0X2 "
                    "Bdesc=[type=R_16BF rows=64 cols=16 ld=64] C=0X3 Cdesc=[batchCount=8] "
                    "computeDesc=[computeType=COMPUTE_32F transa=OP_T]");
    launch(&brief);
    launch(&brief);
  }
}

static void push_payload(nvtxDomainHandle_t domain, nvtxStringHandle_t title, const void *data,
                         size_t size) {
  struct {
    uint64_t schema;
    size_t size;
    const void *data;
  } payload = {0, size, data};
  nvtxDomainRangePushEx(domain,
                        &(nvtxEventAttributes_t){.payloadType = (int32_t)0xdfbd0009,
                                                 .reserved0 = 1,
                                                 .payload.ullValue = (uintptr_t)&payload,
                                                 .messageType = NVTX_MESSAGE_TYPE_REGISTERED,
                                                 .message.registered = title});
}

// Opens ranges as XLA does. The module's payload also has words that are no strings.
static void xla(int count) {
  nvtxDomainHandle_t domain = nvtxDomainCreateA("TSL");
#define TEXT(text) nvtxDomainRegisterStringA(domain, text)
  static nvtxStringHandle_t module[4], thunk[4];
  module[0] = (nvtxStringHandle_t) "not registered";
  module[1] = TEXT("XlaModule:#hlo_module=jit_step,program_id=1#");
  module[2] = TEXT("\n/far/away/train.py:37:68[&lt;module&gt;]\n");
  thunk[0] = TEXT("fusion.3 = f32[8,4]{1,0} fusion(a, b), "
                  "metadata={op_name=\"jit(step)/transpose(jvp(M))/dot_general\"}");
  thunk[1] = TEXT("\n- /far/away/train.py:26:15[step]\n-- /far/away/model.py:19:4[M.__call__]\n"
                  "--- /lib/site-packages/flax/linear.py:287:8[Dense.__call__] dot_general\n"
                  "-- /far/away/model.py:20:4[M.__call__]\n--- /far/away/model.py:5:1[f]\n"
                  "---- /far/away/model.py:6:1[g] add\n");
  thunk[2] = TEXT("\nadd {\n  x = f32[] parameter(0)\n  y = f32[] parameter(1)\n  z = f32[] "
                  "parameter(2)\n} // add\n"
                  "fused {\n  b = bf16[16,4]{1,0} parameter(1)\n  a = bf16[8,16]{1,0} "
                  "parameter(0)\n} // fused");
  thunk[3] = TEXT("Thunk:#name=dot_general,hlo_op=fusion.3#");
  while (count--) {
    push_payload(domain, module[1], module, sizeof module);
    push_payload(domain, thunk[3], thunk, 3 * sizeof(nvtxStringHandle_t));
    launch(&streaming);
    nvtxDomainRangePop(domain), nvtxDomainRangePop(domain);
  }
  cuCtxSynchronize();
}

static void green(int unused) { cuGreenCtxCreate(nullptr, nullptr, 0, 0); }
static void profile(int on) { on ? cuProfilerStart() : cuProfilerStop(); }
static void traced(int unused) { puts(tracing_is_on() ? "traced" : "free"), fflush(stdout); }
static void pid(int unused) { printf("%d\n", getpid()), fflush(stdout); }
static void await_line(int unused) { getchar(); }
static void leave_folder(int unused) { (void)!chdir("/"); }

static void reduce(int count) {
  while (count--) launch(&all_reduce);
  cuCtxSynchronize();
}

static void *stand_by(void *unused) { return pause(), nullptr; }
static void bystander(int unused) {
  pthread_t thread;
  pthread_create(&thread, nullptr, stand_by, nullptr);
}

static void pin(int bytes) { cuMemHostAlloc(nullptr, (size_t)bytes, 0); }
static void fetch(int unused) { cuMemcpyDtoH(nullptr, 0, 4); }
static void share(int unused) { cuCtxEnablePeerAccess(nullptr, 0); }
static void push(int number) { nvtxRangePushA(number ? "inner" : "outer"); }
static void pop(int unused) { nvtxRangePop(); }
static void untimed(int count) {
  while (count--) launch(&timeless);
}
static void reset(int unused) { cuDevicePrimaryCtxReset(0); }
static void nap(int ms) { clock_sleep(ms * MILLISECOND); }
static void say(int number) { printf("%d\n", number), fflush(stdout); }
static void die(int number) { raise(number); }

int main(int argc, char **argv) {
#define STEP(name)                                                                                 \
  {                                                                                                \
    #name, name                                                                                    \
  }
  static const struct {
    const char *name;
    void (*take)(int);
  } steps[] = {STEP(start),
               STEP(loop),
               STEP(new_kernel),
               STEP(pairs),
               STEP(graph),
               STEP(threads),
               STEP(capture),
               STEP(forks),
               STEP(push),
               STEP(pop),
               STEP(copy),
               STEP(untimed),
               STEP(reset),
               STEP(nap),
               STEP(say),
               STEP(die),
               STEP(exit),
               STEP(_exit),
               STEP(closefrom),
               STEP(reduce),
               STEP(bystander),
               STEP(pin),
               STEP(fetch),
               STEP(share),
               STEP(queue_slow),
               STEP(paging),
               STEP(steady),
               STEP(racer),
               STEP(destructor),
               STEP(other_profiler),
               STEP(green),
               STEP(stages),
               STEP(profile),
               STEP(traced),
               STEP(pid),
               STEP(await_line),
               STEP(leave_folder),
               STEP(launch_configs),
               STEP(small_graph),
               STEP(freeing_graph),
               STEP(recapture),
               STEP(stream),
               STEP(pool),
               STEP(physical),
               STEP(operators),
               STEP(push_wide),
               STEP(lines),
               STEP(products),
               STEP(xla),
               STEP(become),
               STEP(mock_torch_profiler)};
  for (int i = 1; i < argc; i++) {
    char *number = argv[i];
    const char *name = strsep(&number, ":");
    size_t at = 0;
    while (at < COUNT_OF(steps) && strcmp(name, steps[at].name) != 0) at++;
    if (at == COUNT_OF(steps)) abort();
    steps[at].take(number ? (int)strtol(number, nullptr, 10) : 0);
  }
}
