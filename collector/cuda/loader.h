// The CUDA driver and CUPTI, behind tables of function pointers. Nothing links against either.
#ifndef COLLECTOR_CUDA_LOADER_H
#define COLLECTOR_CUDA_LOADER_H

#include "collector/cuda/cupti_params.h"
#include "collector/protocol/messages.h"
#include "schema/base/error.h"

#include <cuda.h>

// clang-format off
#define DRIVER_FUNCTIONS(X) \
  X(cuInit) X(cuDriverGetVersion) X(cuDeviceGetCount) X(cuDeviceGetName) X(cuDeviceGetUuid) \
  X(cuDeviceGetAttribute) X(cuDeviceTotalMem) X(cuCtxGetDevice) X(cuCtxPushCurrent) \
  X(cuCtxPopCurrent) X(cuEventCreate) X(cuEventQuery) X(cuEventDestroy) X(cuEventRecord) \
  X(cuGraphGetNodes) X(cuGraphNodeGetType) X(cuGraphChildGraphNodeGetGraph)
// Drivers before CUDA 12.5 lack this one, which is then nullptr.
#define NEWER_DRIVER_FUNCTIONS(X) X(cuCtxRecordEvent)

#define TRACING_FUNCTIONS(X) \
  X(cuptiGetVersion) X(cuptiGetResultString) X(cuptiSubscribe) X(cuptiEnableCallback) \
  X(cuptiGetCallbackName) X(cuptiActivityRegisterCallbacks) X(cuptiActivityEnable) \
  X(cuptiActivityGetNextRecord) X(cuptiActivityGetNumDroppedRecords) X(cuptiActivityFlushAll) \
  X(cuptiPCSamplingEnable) X(cuptiPCSamplingDisable) X(cuptiPCSamplingGetData) \
  X(cuptiPCSamplingGetNumStallReasons) X(cuptiPCSamplingGetStallReasons) \
  X(cuptiPCSamplingSetConfigurationAttribute) X(cuptiRegisterComputeCrcCallback) \
  X(cuptiGetSassToSourceCorrelation) X(cuptiActivityDisable) X(cuptiUnsubscribe) \
  X(cuptiActivityConfigureUnifiedMemoryCounter) X(cuptiGetTimestamp) X(cuptiGetGraphNodeId)
#define PM_SAMPLING_FUNCTIONS(X) \
  X(cuptiProfilerInitialize) X(cuptiDeviceGetChipName) X(cuptiProfilerHostInitialize) \
  X(cuptiProfilerHostDeinitialize) X(cuptiProfilerHostConfigAddMetrics) \
  X(cuptiProfilerHostGetConfigImageSize) X(cuptiProfilerHostGetConfigImage) \
  X(cuptiProfilerHostGetNumOfPasses) X(cuptiProfilerHostEvaluateToGpuValues) \
  X(cuptiPmSamplingEnable) X(cuptiPmSamplingDisable) X(cuptiPmSamplingSetConfig) \
  X(cuptiPmSamplingStart) X(cuptiPmSamplingStop) X(cuptiPmSamplingDecodeData) \
  X(cuptiPmSamplingGetCounterDataSize) X(cuptiPmSamplingCounterDataImageInitialize) \
  X(cuptiPmSamplingGetCounterDataInfo) X(cuptiPmSamplingCounterDataGetSampleInfo)
#define REPLAY_FUNCTIONS(X) \
  X(cuptiProfilerHostGetBaseMetrics) X(cuptiRangeProfilerEnable) X(cuptiRangeProfilerDisable) \
  X(cuptiRangeProfilerGetCounterDataSize) X(cuptiRangeProfilerCounterDataImageInitialize) \
  X(cuptiRangeProfilerSetConfig) X(cuptiRangeProfilerStart) X(cuptiRangeProfilerStop) \
  X(cuptiRangeProfilerDecodeData)

#define FUNCTION_POINTER(name) typeof(name) *(name);
extern struct driver {
  DRIVER_FUNCTIONS(FUNCTION_POINTER) NEWER_DRIVER_FUNCTIONS(FUNCTION_POINTER)
  // This is the first version of cuEventElapsedTime. Newer headers rename that to one which drivers
  // before CUDA 12.8 lack.
  CUresult (*elapsed_time)(float *milliseconds, CUevent start, CUevent end);
} driver;
extern struct cupti { TRACING_FUNCTIONS(FUNCTION_POINTER) PM_SAMPLING_FUNCTIONS(FUNCTION_POINTER) REPLAY_FUNCTIONS(FUNCTION_POINTER) } cupti;
// clang-format on

// Values of cuptiGetVersion.
enum {
  OLDEST_CUPTI = 18,                            // 12.0 and 12.1
  FIRST_CUPTI_WITH_PC_SAMPLING = 22,            // 12.4
  FIRST_CUPTI_WITH_PM_SAMPLING = 24,            // 12.6
  FIRST_CUPTI_WITH_CONCURRENT_PC_SAMPLING = 26, // 12.8
  FIRST_UNKNOWN_CUPTI = 140000, // its records may have layouts that we cannot decode
};

// The copy of CUPTI that this process calls. Its version is UNKNOWN until one is loaded.
extern struct cupti_in_use {
  const char *path;
  int64_t version;
  clockid_t clock;     // the clock of its timestamps
  _Atomic bool denied; // a call failed because the counters are forbidden or in use
} cupti_in_use;

bool loader_load_driver(struct error *error);
bool loader_start_driver(struct error *error);
bool loader_driver_has(const char *function);
// Returns the CUDA version that the loaded driver supports, in the form 12080.
int loader_driver_version(void);
// Returns the CUDA release that a CUPTI version came with, in the same form.
int loader_cupti_release(int64_t version);

// The minor number of a release of CUDA 12, for messages.
static inline int loader_cupti_minor(int64_t version) {
  return loader_cupti_release(version) % 1000 / 10;
}

// Each use includes those before it. PC sampling needs libnvperf_host, which takes 100 MB and 0.1 s
// to load. PM sampling needs CUPTI 12.6, and replay needs 12.6 Update 2.
enum cupti_use { FOR_TRACING, FOR_PC_SAMPLING, FOR_PM_SAMPLING, FOR_REPLAYS };
// Loads this copy, for tracing. A process can use only one. From 13.2 on, CUPTI needs a driver.
bool loader_open_cupti(const char *path, struct error *error);
// Binds the functions for `use`. If no copy is open yet, it takes the first of: the one that the
// program has loaded, GPUCOLLECT_CUPTI or else `fallback_path` (which may be nullptr), and the
// first that a search finds.
bool loader_load_cupti(enum cupti_use use, const char *fallback_path, struct error *error);
// Returns what to add to a CUPTI timestamp to put it on the records' clock. It is 0 unless a run
// mixes copies of CUPTI that use different clocks.
static inline int64_t loader_time_offset_ns(void) {
  return clock_offset_ns(cupti_in_use.clock, record_clock);
}

// Returns false unless `result` is success. The message then names the call and any remedy.
bool loader_check_result(CUptiResult result, const char *call, struct error *error);
#define CUPTI(error, call, ...) loader_check_result(cupti.call(__VA_ARGS__), #call, error)

// Writes a device's UUID in the form that nvidia-smi uses.
bool loader_uuid(CUdevice device, char text[UUID_TEXT_SIZE]);

#endif
