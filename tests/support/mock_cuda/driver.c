// The driver calls that the collector and the mock program make.
#include "tests/support/mock_cuda/mock_cuda.h"

#include <cudaProfiler.h>
#include <dlfcn.h>
#include <stdatomic.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

static struct CUctx_st {
  int unused;
} only_context;
static _Atomic int64_t busy_until_ns; // with this process's work
static atomic_uint correlations;
static atomic_bool capturing, waiting, has_streams;
static thread_local bool captures_here;

static const CUresult success = CUDA_SUCCESS;

static CUpti_CallbackData enter(CUpti_CallbackId id, const char *name, const void *parameters) {
  CUpti_CallbackData call = {CUPTI_API_ENTER,
                             name,
                             parameters,
                             (void *)&success,
                             .context = &only_context,
                             .correlationId = ++correlations};
  if (id == CUPTI_DRIVER_TRACE_CBID_cuLaunchKernel)
    call.symbolName = ((struct mock_kernel *)((const cuLaunchKernel_params *)parameters)->f)->name;
  tracing_callback(CUPTI_CB_DOMAIN_DRIVER_API, id, &call);
  return call;
}

static CUresult leave(CUpti_CallbackId id, CUpti_CallbackData *call) {
  call->callbackSite = CUPTI_API_EXIT;
  tracing_callback(CUPTI_CB_DOMAIN_DRIVER_API, id, call);
  return CUDA_SUCCESS;
}

#define ENTER(name, ...)                                                                           \
  CUpti_CallbackId id = CUPTI_DRIVER_TRACE_CBID_##name;                                            \
  const void *parameters = __VA_ARGS__;                                                            \
  CUpti_CallbackData call = enter(id, #name, parameters)
#define LEAVE() leave(id, &call)

bool driver_is_idle(void) { return !waiting && !capturing && record_clock_ns() >= busy_until_ns; }

static int gpu_at(CUdevice ordinal) {
  const char *visible = getenv("CUDA_VISIBLE_DEVICES");
  return visible && *visible == '1' ? !ordinal : ordinal;
}

CUresult cuInit(unsigned Flags) {
  board_choose(gpu_at(0));
  correlations = (unsigned)strtoul(getenv("MOCK_CORRELATION") ?: "0", nullptr, 10);
  const char *path = getenv("CUDA_INJECTION64_PATH");
  // NOLINTNEXTLINE(clang-analyzer-optin.taint.GenericTaint): the real driver loads it too.
  void *tool = path && !Flags ? dlopen(path, RTLD_NOW) : nullptr;
  if (tool) ((int (*)(void))dlsym(tool, "InitializeInjection"))();
  tracing_callback(CUPTI_CB_DOMAIN_RESOURCE, CUPTI_CBID_RESOURCE_CU_INIT_FINISHED, nullptr);
  return CUDA_SUCCESS;
}

CUresult cuDriverGetVersion(int *driverVersion) {
  return *driverVersion = (int)strtol(getenv("MOCK_DRIVER") ?: "13000", nullptr, 10), success;
}
CUresult cuDeviceGetCount(int *count) { return *count = 2, success; }
CUresult cuCtxGetDevice(CUdevice *device) { return *device = 0, success; }
CUresult cuDeviceTotalMem(size_t *bytes, CUdevice dev) { return *bytes = 1 << 30, success; }
CUresult cuDeviceGetName(char *name, int len, CUdevice dev) {
  return snprintf(name, (size_t)len, "%s", getenv("MOCK_NAME") ?: "Mock GPU"), success;
}

// Collectors lock a GPU by its UUID, so each board has its own.
CUresult cuDeviceGetUuid(CUuuid *uuid, CUdevice dev) {
  *uuid = (CUuuid){};
  const char *path = getenv("MOCK_BOARD") ?: "";
  for (size_t i = 0; path[i]; i++) uuid->bytes[i % 16] = (char)(uuid->bytes[i % 16] * 31 + path[i]);
  uuid->bytes[15] = (char)gpu_at(dev);
  return CUDA_SUCCESS;
}

CUresult cuDeviceGetAttribute(int *pi, CUdevice_attribute attrib, CUdevice dev) {
#define HAS(name, value) [CU_DEVICE_ATTRIBUTE_##name] = (value)
  static const int values[CU_DEVICE_ATTRIBUTE_MAX] = {
      HAS(COMPUTE_CAPABILITY_MAJOR, 9),
      HAS(MULTIPROCESSOR_COUNT, MOCK_SMS),
      HAS(WARP_SIZE, 32),
      HAS(MAX_THREADS_PER_MULTIPROCESSOR, 2048),
      HAS(MAX_BLOCKS_PER_MULTIPROCESSOR, 32),
      HAS(MAX_REGISTERS_PER_MULTIPROCESSOR, 65536),
      HAS(MAX_SHARED_MEMORY_PER_MULTIPROCESSOR, 233472),
      HAS(MEMORY_CLOCK_RATE, 2000000),
      HAS(GLOBAL_MEMORY_BUS_WIDTH, 4000)};
  *pi = values[attrib];
  if (attrib == CU_DEVICE_ATTRIBUTE_MPS_ENABLED) *pi = getenv("MOCK_MPS") != nullptr;
  if (attrib == CU_DEVICE_ATTRIBUTE_PAGEABLE_MEMORY_ACCESS) *pi = getenv("MOCK_HMM") != nullptr;
  return success;
}

CUresult cuCtxPushCurrent(CUcontext ctx) { return success; }
CUresult cuCtxPopCurrent(CUcontext *pctx) { return success; }

// An event is the time at which the work before it ends.
static struct CUevent_st {
  int64_t time_ns;
} events[1 << 12];
static atomic_uint event_count;

CUresult cuEventCreate(CUevent *phEvent, unsigned Flags) {
  ENTER(cuEventCreate, &(cuEventCreate_params){phEvent, Flags});
  *phEvent = &events[Flags & CU_EVENT_DISABLE_TIMING ? 0 : ++event_count % COUNT_OF(events)];
  return LEAVE();
}

CUresult cuEventRecord(CUevent hEvent, CUstream hStream) {
  breach_if(capturing, "an event was recorded in the default stream during a capture");
  return hEvent->time_ns = MAX(record_clock_ns(), busy_until_ns), success;
}

CUresult mock_elapsed_time(float *pMilliseconds, CUevent hStart, CUevent hEnd) {
  ENTER(cuEventElapsedTime, &(cuEventElapsedTime_params){pMilliseconds, hStart, hEnd});
  *pMilliseconds = (float)(hEnd->time_ns - hStart->time_ns) / MILLISECOND;
  return LEAVE();
}

CUresult cuEventDestroy(CUevent hEvent) { return success; }
CUresult cuEventQuery(CUevent hEvent) { return driver_is_idle() ? success : CUDA_ERROR_NOT_READY; }

CUresult cuCtxRecordEvent(CUcontext hCtx, CUevent hEvent) {
  breach_if(capturing, "the context was waited for during a capture");
  return success;
}

static void *handle_events(void *unused) { return pause(), nullptr; }

// The driver's event thread is started only if no tool is attached, since gpucollect looks for it
// only in such processes.
CUresult cuDevicePrimaryCtxRetain(CUcontext *pctx, CUdevice dev) {
  pthread_t thread;
  if (!tracing_is_on() && !pthread_create(&thread, nullptr, handle_events, nullptr)) {
    pthread_setname_np(thread, "cuda-EvtHandlr");
    pthread_detach(thread);
  }
  ENTER(cuDevicePrimaryCtxRetain, &(cuDevicePrimaryCtxRetain_params){pctx, dev});
  *pctx = &only_context;
  return LEAVE();
}

CUresult cuDevicePrimaryCtxReset(CUdevice dev) {
  ENTER(cuDevicePrimaryCtxReset_v2, &dev);
  tracing_callback(CUPTI_CB_DOMAIN_RESOURCE, CUPTI_CBID_RESOURCE_CONTEXT_DESTROY_STARTING,
                   &(CUpti_ResourceData){&only_context});
  return LEAVE();
}

// Instantiating a graph clones its nodes, and a clone has an id of its own.
static CUgraphNode executable_node(struct mock_kernel *kernel) {
  return (CUgraphNode)&kernel->stall;
}

static void report_node(CUpti_CallbackId id, CUpti_GraphData data) {
  tracing_callback(CUPTI_CB_DOMAIN_RESOURCE, id,
                   &(CUpti_ResourceData){&only_context, .resourceDescriptor = &data});
}

static void run(struct mock_kernel *kernel, unsigned blocks, unsigned threads, uint32_t correlation,
                bool in_graph) {
  struct span span = board_run(kernel->duration_ns, kernel->dram, kernel->issue);
  busy_until_ns = span.end_ns;
  waiting = kernel->waits_for_next;
  pc_sampling_see(kernel, in_graph);
  bool replayed = range_profiler_see(kernel, span, in_graph);
  if (kernel->untimed || replayed) span = (struct span){};
  bool serial = tracing_records(CUPTI_ACTIVITY_KIND_KERNEL);
  breach_if(serial && (in_graph || has_streams), "kernels that could overlap were serialised");
  CUpti_ActivityKernel9 record = {serial ? CUPTI_ACTIVITY_KIND_KERNEL
                                         : CUPTI_ACTIVITY_KIND_CONCURRENT_KERNEL,
                                  .registersPerThread = 32,
                                  .start = (uint64_t)span.start_ns,
                                  .end = (uint64_t)span.end_ns,
                                  .gridX = (int)blocks,
                                  1,
                                  1,
                                  (int)threads,
                                  1,
                                  1,
                                  .correlationId = correlation,
                                  .name = kernel->name,
                                  .graphNodeId = in_graph ? (uintptr_t)executable_node(kernel) : 0,
                                  .graphId = in_graph};
  record.isSharedMemoryCarveoutRequested = kernel->prefers_shared && !replayed;
  record.sharedMemoryCarveoutRequested = 100;
  tracing_add(&record, sizeof record, replayed ? INT64_MAX : span.end_ns);
  CUpti_ActivityUnifiedMemoryCounter2 fault = {
      CUPTI_ACTIVITY_KIND_UNIFIED_MEMORY_COUNTER,
      CUPTI_ACTIVITY_UNIFIED_MEMORY_COUNTER_KIND_GPU_PAGE_FAULT, .start = record.start + 1,
      .end = record.start + 1 + (uint64_t)kernel->duration_ns * 3 / 4};
  if (kernel->faults) tracing_add(&fault, sizeof fault, span.end_ns);
}

CUresult cuLaunchKernel(CUfunction f, unsigned gridDimX, unsigned gridDimY, unsigned gridDimZ,
                        unsigned blockDimX, unsigned blockDimY, unsigned blockDimZ,
                        unsigned sharedMemBytes, CUstream hStream, void **kernelParams,
                        void **extra) {
  ENTER(cuLaunchKernel,
        &(cuLaunchKernel_params){f, gridDimX, gridDimY, gridDimZ, blockDimX, blockDimY, blockDimZ,
                                 sharedMemBytes, hStream, kernelParams, extra});
  if (captures_here)
    report_node(CUPTI_CBID_RESOURCE_GRAPHNODE_CREATED, (CUpti_GraphData){.node = (CUgraphNode)f});
  else
    run((struct mock_kernel *)f, gridDimX, blockDimX, call.correlationId, false);
  return LEAVE();
}

CUresult cuGraphLaunch(CUgraphExec hGraphExec, CUstream hStream) {
  ENTER(cuGraphLaunch, &(cuGraphLaunch_params){hGraphExec, hStream});
  for (struct mock_kernel **node = (void *)hGraphExec; *node; node++)
    if ((*node)->duration_ns) run(*node, 8 * MOCK_SMS, 256, call.correlationId, true);
  return LEAVE();
}

// A graph serves as its own executable, and each node is a mock kernel.
CUresult cuGraphInstantiateWithFlags(CUgraphExec *phGraphExec, CUgraph hGraph,
                                     unsigned long long flags) {
  ENTER(cuGraphInstantiateWithFlags, &(cuGraphInstantiateWithFlags_params){phGraphExec, hGraph});
  *phGraphExec = (CUgraphExec)hGraph;
  for (struct mock_kernel **node = (void *)hGraph; *node; node++) {
    CUpti_GraphData clone = {.node = executable_node(*node), .originalNode = (CUgraphNode)*node};
    report_node(CUPTI_CBID_RESOURCE_GRAPHNODE_CREATED, clone);
    report_node(CUPTI_CBID_RESOURCE_GRAPHNODE_CLONED, clone);
  }
  return LEAVE();
}

CUresult cuGraphGetNodes(CUgraph hGraph, CUgraphNode *nodes, size_t *numNodes) {
  CUgraphNode *own = (void *)hGraph;
  for (*numNodes = 0; own[*numNodes]; ++*numNodes)
    if (nodes) nodes[*numNodes] = own[*numNodes];
  return success;
}

CUresult cuGraphNodeGetType(CUgraphNode hNode, CUgraphNodeType *type) {
  bool runs = ((struct mock_kernel *)hNode)->duration_ns;
  return *type = runs ? CU_GRAPH_NODE_TYPE_KERNEL : CU_GRAPH_NODE_TYPE_MEM_FREE, success;
}

CUresult cuGraphChildGraphNodeGetGraph(CUgraphNode hNode, CUgraph *phGraph) {
  return CUDA_ERROR_INVALID_VALUE;
}

CUresult cuStreamCreate(CUstream *phStream, unsigned Flags) {
  ENTER(cuStreamCreate, &Flags);
  has_streams = true;
  return LEAVE();
}

CUresult cuMemPoolCreate(CUmemoryPool *pool, const CUmemPoolProps *poolProps) {
  ENTER(cuMemPoolCreate, &(cuMemPoolCreate_params){pool, poolProps});
  return LEAVE();
}

CUresult cuMemCreate(CUmemGenericAllocationHandle *handle, size_t size,
                     const CUmemAllocationProp *prop, unsigned long long flags) {
  ENTER(cuMemCreate, &(cuMemCreate_params){handle, size, prop, flags});
  return LEAVE();
}

CUresult begin_recapture(void) {
  CUpti_CallbackData call = enter(CALL_RECAPTURE, "cuStreamBeginRecaptureToGraph", nullptr);
  capturing = captures_here = true;
  return leave(CALL_RECAPTURE, &call);
}

CUresult cuStreamBeginCapture(CUstream hStream, CUstreamCaptureMode mode) {
  ENTER(cuStreamBeginCapture_v2, &mode);
  capturing = captures_here = true;
  return LEAVE();
}

CUresult cuStreamEndCapture(CUstream hStream, CUgraph *phGraph) {
  ENTER(cuStreamEndCapture, &hStream);
  capturing = captures_here = false;
  return LEAVE();
}

// It moves 10 bytes a nanosecond.
CUresult cuMemcpyHtoD(CUdeviceptr dstDevice, const void *srcHost, size_t ByteCount) {
  ENTER(cuMemcpyHtoD_v2, &ByteCount);
  struct span span = board_run((int64_t)ByteCount / 10, 0, 0);
  CUpti_ActivityMemcpy5 record = {CUPTI_ACTIVITY_KIND_MEMCPY,
                                  CUPTI_ACTIVITY_MEMCPY_KIND_HTOD,
                                  CUPTI_ACTIVITY_MEMORY_KIND_PAGEABLE,
                                  CUPTI_ACTIVITY_MEMORY_KIND_DEVICE,
                                  .bytes = ByteCount,
                                  .start = (uint64_t)span.start_ns,
                                  .end = (uint64_t)span.end_ns,
                                  .correlationId = call.correlationId};
  tracing_add(&record, sizeof record, span.end_ns);
  return LEAVE();
}

CUresult cuMemcpyDtoH(void *dstHost, CUdeviceptr srcDevice, size_t ByteCount) {
  ENTER(cuMemcpyDtoH_v2, &ByteCount);
  return LEAVE();
}

CUresult cuMemHostAlloc(void **pp, size_t bytesize, unsigned Flags) {
  ENTER(cuMemHostAlloc, &(cuMemHostAlloc_params){pp, bytesize, Flags});
  return LEAVE();
}

CUresult cuMemAllocManaged(CUdeviceptr *dptr, size_t bytesize, unsigned flags) {
  ENTER(cuMemAllocManaged, &(cuMemAllocManaged_params){dptr, bytesize, flags});
  return LEAVE();
}

CUresult cuGreenCtxCreate(CUgreenCtx *phCtx, CUdevResourceDesc desc, CUdevice dev, unsigned flags) {
  ENTER(cuGreenCtxCreate, &(cuGreenCtxCreate_params){phCtx, desc, dev, flags});
  return LEAVE();
}

CUresult cuProfilerStart(void) {
  ENTER(cuProfilerStart, nullptr);
  return LEAVE();
}

CUresult cuProfilerStop(void) {
  ENTER(cuProfilerStop, nullptr);
  return LEAVE();
}

CUresult cuCtxEnablePeerAccess(CUcontext peerContext, unsigned Flags) {
  ENTER(cuCtxEnablePeerAccess, &Flags);
  return LEAVE();
}

CUresult cuCtxSynchronize(void) {
  ENTER(cuCtxSynchronize, nullptr);
  clock_sleep(MAX(0, board()->busy_until_ns - record_clock_ns()));
  return LEAVE();
}
