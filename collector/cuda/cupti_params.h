// The parameter blocks of CUPTI's calls, at the sizes that every supported release accepts.
//
// CUPTI adds members at the end of these structs. A library takes a size smaller than its own, but
// refuses a larger one. So the sizes here are those of the oldest release that has each call, and
// do not depend on the headers of the build. Members past these must not be used.
#ifndef COLLECTOR_CUDA_CUPTI_PARAMS_H
#define COLLECTOR_CUDA_CUPTI_PARAMS_H

#include <cupti.h>
#include <cupti_pcsampling.h>
#include <cupti_pmsampling.h>
#include <cupti_profiler_host.h>
#include <cupti_profiler_target.h>
#include <cupti_range_profiler.h>
#include <cupti_target.h>

// Each type, with its last member in the oldest release.
// clang-format off
#define OLDEST_PARAMS(X) \
  X(CUpti_Device_GetChipName_Params, pChipName) \
  X(CUpti_GetSassToSourceCorrelationParams, dirName) \
  X(CUpti_PCSamplingConfigurationInfoParams, pPCSamplingConfigurationInfo) \
  X(CUpti_PCSamplingDisableParams, ctx) \
  X(CUpti_PCSamplingEnableParams, ctx) \
  X(CUpti_PCSamplingGetDataParams, pcSamplingData) \
  X(CUpti_PCSamplingGetNumStallReasonsParams, numStallReasons) \
  X(CUpti_PCSamplingGetStallReasonsParams, stallReasons) \
  X(CUpti_PmSampling_CounterDataImage_Initialize_Params, pCounterData) \
  X(CUpti_PmSampling_CounterData_GetSampleInfo_Params, endTimestamp) \
  X(CUpti_PmSampling_DecodeData_Params, overflow) \
  X(CUpti_PmSampling_Disable_Params, pPmSamplingObject) \
  X(CUpti_PmSampling_Enable_Params, pPmSamplingObject) \
  X(CUpti_PmSampling_GetCounterDataInfo_Params, numCompletedSamples) \
  X(CUpti_PmSampling_GetCounterDataSize_Params, counterDataSize) \
  X(CUpti_PmSampling_SetConfig_Params, triggerMode) \
  X(CUpti_PmSampling_Start_Params, pPmSamplingObject) \
  X(CUpti_PmSampling_Stop_Params, pPmSamplingObject) \
  X(CUpti_Profiler_Host_ConfigAddMetrics_Params, numMetrics) \
  X(CUpti_Profiler_Host_Deinitialize_Params, pHostObject) \
  X(CUpti_Profiler_Host_EvaluateToGpuValues_Params, pMetricValues) \
  X(CUpti_Profiler_Host_GetBaseMetrics_Params, numMetrics) \
  X(CUpti_Profiler_Host_GetConfigImageSize_Params, configImageSize) \
  X(CUpti_Profiler_Host_GetConfigImage_Params, pConfigImage) \
  X(CUpti_Profiler_Host_GetNumOfPasses_Params, numOfPasses) \
  X(CUpti_Profiler_Host_Initialize_Params, pHostObject) \
  X(CUpti_Profiler_Initialize_Params, pPriv) \
  X(CUpti_RangeProfiler_CounterDataImage_Initialize_Params, pCounterData) \
  X(CUpti_RangeProfiler_DecodeData_Params, numOfRangeDropped) \
  X(CUpti_RangeProfiler_Disable_Params, pRangeProfilerObject) \
  X(CUpti_RangeProfiler_Enable_Params, pRangeProfilerObject) \
  X(CUpti_RangeProfiler_GetCounterDataSize_Params, counterDataSize) \
  X(CUpti_RangeProfiler_SetConfig_Params, targetNestingLevel) \
  X(CUpti_RangeProfiler_Start_Params, pRangeProfilerObject) \
  X(CUpti_RangeProfiler_Stop_Params, isAllPassSubmitted)

#define OLDEST_SIZE(type, last) \
  OLDEST_SIZE_OF_##type = offsetof(type, last) + sizeof(typeof(((type *)0)->last)),
enum { OLDEST_PARAMS(OLDEST_SIZE) };
// clang-format on

// Points to a block of one of those types, each of which opens with its size. Zeroes follow it,
// since CUPTI 13.5 reads its own later members whatever the size says.
// clang-format off
#define PARAMS(type, ...) \
  (&(struct { type known; uint64_t later[16]; }){{OLDEST_SIZE_OF_##type, __VA_ARGS__}}.known)
// clang-format on

#endif
