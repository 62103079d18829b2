// Makes the cuptiProfilerHost calls in the order that CUPTI requires.
#include "collector/cuda/metric_set.h"

#include <stdlib.h>

void metric_set_free(struct metric_set *set) {
  if (set->host)
    cupti.cuptiProfilerHostDeinitialize(
        PARAMS(CUpti_Profiler_Host_Deinitialize_Params, .pHostObject = set->host));
  free(set->config);
  set->host = nullptr;
  set->config = nullptr;
}

bool metric_set_open(struct metric_set *set, CUpti_ProfilerType type, const char *chip,
                     struct error *error) {
  metric_set_free(set);
  CUpti_Profiler_Host_Initialize_Params *host =
      PARAMS(CUpti_Profiler_Host_Initialize_Params, .profilerType = type, .pChipName = chip);
  if (!CUPTI(error, cuptiProfilerHostInitialize, host)) return false;
  set->host = host->pHostObject;
  return true;
}

bool metric_set_configure(struct metric_set *set, struct error *error) {
  CUpti_Profiler_Host_GetConfigImageSize_Params *size =
      PARAMS(CUpti_Profiler_Host_GetConfigImageSize_Params, .pHostObject = set->host);
  if (!CUPTI(error, cuptiProfilerHostConfigAddMetrics,
             PARAMS(CUpti_Profiler_Host_ConfigAddMetrics_Params, .pHostObject = set->host,
                    .ppMetricNames = set->names, .numMetrics = set->count)) ||
      !CUPTI(error, cuptiProfilerHostGetConfigImageSize, size))
    return false;
  set->config_size = size->configImageSize;
  set->config = malloc(set->config_size);
  if (!set->config) return FAIL_MEMORY(error);
  CUpti_Profiler_Host_GetNumOfPasses_Params *passes =
      PARAMS(CUpti_Profiler_Host_GetNumOfPasses_Params, .configImageSize = set->config_size,
             .pConfigImage = set->config);
  bool configured =
      CUPTI(error, cuptiProfilerHostGetConfigImage,
            PARAMS(CUpti_Profiler_Host_GetConfigImage_Params, .pHostObject = set->host,
                   .configImageSize = set->config_size, .pConfigImage = set->config)) &&
      CUPTI(error, cuptiProfilerHostGetNumOfPasses, passes);
  set->passes = passes->numOfPasses;
  return configured;
}

bool metric_set_evaluate(struct metric_set *set, const uint8_t *image, size_t image_size,
                         size_t entry, double *values, struct error *error) {
  return CUPTI(error, cuptiProfilerHostEvaluateToGpuValues,
               PARAMS(CUpti_Profiler_Host_EvaluateToGpuValues_Params, .pHostObject = set->host,
                      .pCounterDataImage = image, .counterDataImageSize = image_size,
                      .rangeIndex = entry, .ppMetricNames = set->names, .numMetrics = set->count,
                      .pMetricValues = values));
}
