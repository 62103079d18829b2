// The CUDA driver and CUPTI, behind tables of function pointers. Nothing links against either.
#ifndef COLLECTOR_NVIDIA_H
#define COLLECTOR_NVIDIA_H

#include "collector/messages.h"
#include "schema/error.h"

#include <cuda.h>
#include <cupti.h>
#include <cupti_pcsampling.h>
#include <cupti_pmsampling.h>
#include <cupti_profiler_host.h>
#include <cupti_profiler_target.h>
#include <cupti_range_profiler.h>
#include <cupti_target.h>

// clang-format off
#define DRIVER_FUNCTIONS(X) \
  X(cuInit) X(cuDriverGetVersion) X(cuDeviceGetCount) X(cuDeviceGetName) X(cuDeviceGetUuid) \
  X(cuDeviceGetAttribute) X(cuDeviceTotalMem) X(cuCtxGetDevice) X(cuCtxPushCurrent) \
  X(cuCtxPopCurrent) X(cuEventCreate) X(cuEventQuery) X(cuEventDestroy)
// Drivers before CUDA 12.5 lack this one, which is then NULL.
#define NEWER_DRIVER_FUNCTIONS(X) X(cuCtxRecordEvent)

#define TRACING_FUNCTIONS(X) \
  X(cuptiGetVersion) X(cuptiGetResultString) X(cuptiSubscribe) X(cuptiEnableCallback) \
  X(cuptiGetCallbackName) X(cuptiActivityRegisterCallbacks) X(cuptiActivityEnable) \
  X(cuptiActivityGetNextRecord) X(cuptiActivityGetNumDroppedRecords) X(cuptiActivityFlushAll) \
  X(cuptiPCSamplingEnable) X(cuptiPCSamplingDisable) X(cuptiPCSamplingGetData) \
  X(cuptiPCSamplingGetNumStallReasons) X(cuptiPCSamplingGetStallReasons) \
  X(cuptiPCSamplingSetConfigurationAttribute) X(cuptiRegisterComputeCrcCallback) \
  X(cuptiGetSassToSourceCorrelation) X(cuptiActivityDisable) X(cuptiUnsubscribe) \
  X(cuptiActivityConfigureUnifiedMemoryCounter)
#define COUNTER_FUNCTIONS(X) \
  X(cuptiProfilerInitialize) X(cuptiDeviceGetChipName) X(cuptiProfilerHostInitialize) \
  X(cuptiProfilerHostDeinitialize) X(cuptiProfilerHostConfigAddMetrics) \
  X(cuptiProfilerHostGetConfigImageSize) X(cuptiProfilerHostGetConfigImage) \
  X(cuptiProfilerHostGetNumOfPasses) X(cuptiProfilerHostEvaluateToGpuValues) \
  X(cuptiPmSamplingEnable) X(cuptiPmSamplingDisable) X(cuptiPmSamplingSetConfig) \
  X(cuptiPmSamplingStart) X(cuptiPmSamplingStop) X(cuptiPmSamplingDecodeData) \
  X(cuptiPmSamplingGetCounterDataSize) X(cuptiPmSamplingCounterDataImageInitialize) \
  X(cuptiPmSamplingGetCounterDataInfo) X(cuptiPmSamplingCounterDataGetSampleInfo) \
  X(cuptiProfilerHostGetBaseMetrics) X(cuptiRangeProfilerEnable) X(cuptiRangeProfilerDisable) \
  X(cuptiRangeProfilerGetCounterDataSize) X(cuptiRangeProfilerCounterDataImageInitialize) \
  X(cuptiRangeProfilerSetConfig) X(cuptiRangeProfilerStart) X(cuptiRangeProfilerStop) \
  X(cuptiRangeProfilerDecodeData)

#define FUNCTION_POINTER(name) __typeof__(name) *(name);
extern struct driver { DRIVER_FUNCTIONS(FUNCTION_POINTER) NEWER_DRIVER_FUNCTIONS(FUNCTION_POINTER) } driver;
extern struct cupti { TRACING_FUNCTIONS(FUNCTION_POINTER) COUNTER_FUNCTIONS(FUNCTION_POINTER) } cupti;
// clang-format on

bool nvidia_load_driver(struct error *error);
bool nvidia_start_driver(struct error *error);
// Each includes those before it. Stalls need a library that takes 100 MB and 0.1 s to load, and
// counters need functions that CUPTI has from 12.6 on.
enum cupti_use { FOR_TRACING, FOR_STALLS, FOR_COUNTERS };
// Takes the CUPTI that the process has loaded already, if any.
bool nvidia_load_cupti(enum cupti_use use, struct error *error);

// False, with the call's name and any remedy in the message, unless `result` is success.
bool nvidia_check(CUptiResult result, const char *call, struct error *error);
#define CUPTI(error, call, ...) nvidia_check(cupti.call(__VA_ARGS__), #call, error)

// The parameter block that CUPTI's profiler calls take.
#define PARAMS(type, ...) ((type){.structSize = type##_STRUCT_SIZE, __VA_ARGS__})

// As nvidia-smi writes it.
bool nvidia_uuid(CUdevice device, char text[UUID_TEXT_SIZE]);

#endif
