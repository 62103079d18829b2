// PM sampling. A sample's values follow from the kernels that the board logged during it.
#include "tests/support/mock_cuda/mock_cuda.h"

#include <stdlib.h>
#include <string.h>

enum { SAMPLE_BYTES = 100000 }; // as on hardware, though little of it is touched here

static int64_t interval_ns, started_ns, stopped_ns;
static char handle;

// clang-format off
CALL(cuptiProfilerInitialize, CUpti_Profiler_Initialize, 0)
CALL(cuptiDeviceGetChipName, CUpti_Device_GetChipName, pParams->pChipName = "GH100")
CALL(cuptiProfilerHostInitialize, CUpti_Profiler_Host_Initialize,
     pParams->pHostObject = (void *)&handle)
CALL(cuptiProfilerHostDeinitialize, CUpti_Profiler_Host_Deinitialize, 0)
CALL(cuptiProfilerHostGetConfigImageSize, CUpti_Profiler_Host_GetConfigImageSize,
     pParams->configImageSize = 1)
CALL(cuptiProfilerHostGetConfigImage, CUpti_Profiler_Host_GetConfigImage, 0)
CALL(cuptiProfilerHostGetNumOfPasses, CUpti_Profiler_Host_GetNumOfPasses, pParams->numOfPasses = 1)
CALL(cuptiPmSamplingDisable, CUpti_PmSampling_Disable, board()->pm_owner = 0)
CALL(cuptiPmSamplingStart, CUpti_PmSampling_Start, started_ns = record_clock_ns())
CALL(cuptiPmSamplingStop, CUpti_PmSampling_Stop, stopped_ns = record_clock_ns())
CALL(cuptiPmSamplingGetCounterDataSize, CUpti_PmSampling_GetCounterDataSize,
     pParams->counterDataSize = (size_t)pParams->maxSamples * SAMPLE_BYTES)
CALL(cuptiPmSamplingCounterDataImageInitialize, CUpti_PmSampling_CounterDataImage_Initialize,
     ((struct image *)pParams->pCounterData)->count = 0)
CALL(cuptiPmSamplingGetCounterDataInfo, CUpti_PmSampling_GetCounterDataInfo,
     pParams->numCompletedSamples = ((const struct image *)pParams->pCounterDataImage)->count)
// clang-format on

// Before 12.9, DRAM bytes cannot be sampled. Metrics whose names contain MOCK_LACKS are refused
// too.
CUptiResult
cuptiProfilerHostConfigAddMetrics(CUpti_Profiler_Host_ConfigAddMetrics_Params *pParams) {
  MAY_FAIL();
  const char *lacks = getenv("MOCK_LACKS");
  for (size_t i = 0; i < pParams->numMetrics; i++)
    if ((mock_version() < 27 && strstr(pParams->ppMetricNames[i], "dram__bytes")) ||
        (lacks && strstr(pParams->ppMetricNames[i], lacks)))
      return CUPTI_ERROR_INVALID_PARAMETER;
  return CUPTI_SUCCESS;
}

// Like CUPTI 12.6, it refuses a parameter struct that is larger than its own.
CUptiResult cuptiPmSamplingSetConfig(CUpti_PmSampling_SetConfig_Params *pParams) {
  MAY_FAIL();
  if (pParams->structSize > 60) return CUPTI_ERROR_INVALID_PARAMETER;
  interval_ns = interval_ns ?: (int64_t)pParams->samplingInterval;
  return CUPTI_SUCCESS;
}

CUptiResult cuptiPmSamplingEnable(CUpti_PmSampling_Enable_Params *pParams) {
  MAY_FAIL();
  board_choose((int)pParams->deviceIndex);
  board_claim(&board()->pm_owner, &board()->pc_owner);
  pParams->pPmSamplingObject = (void *)&handle;
  interval_ns = 0;
  return CUPTI_SUCCESS;
}

// As on hardware, the first sample spans the gap before the burst, and what does not fit vanishes.
CUptiResult cuptiPmSamplingDecodeData(CUpti_PmSampling_DecodeData_Params *pParams) {
  MAY_FAIL();
  pParams->overflow = getenv("MOCK_OVERFLOW") != nullptr;
  if (pParams->overflow || getenv("MOCK_NO_SAMPLES")) return CUPTI_SUCCESS;
  struct image *image = (struct image *)pParams->pCounterDataImage;
  size_t room = pParams->counterDataImageSize / SAMPLE_BYTES;
  for (int64_t ns = started_ns; ns + interval_ns <= stopped_ns && image->count < room;
       ns += interval_ns)
    image->spans[image->count++] = (struct span){ns == started_ns ? 0 : ns, ns + interval_ns};
  return CUPTI_SUCCESS;
}

CUptiResult cuptiPmSamplingCounterDataGetSampleInfo(
    CUpti_PmSampling_CounterData_GetSampleInfo_Params *pParams) {
  MAY_FAIL();
  struct span span =
      ((const struct image *)pParams->pCounterDataImage)->spans[pParams->sampleIndex];
  pParams->startTimestamp = (uint64_t)span.start_ns;
  pParams->endTimestamp = (uint64_t)span.end_ns;
  return CUPTI_SUCCESS;
}

static const struct log_entry *first_ending_after(int64_t ns) {
  size_t low = 0;
  for (size_t high = board()->logged; low < high;) {
    size_t middle = (low + high) / 2;
    if (board()->log[middle].end_ns > ns)
      high = middle;
    else
      low = middle + 1;
  }
  return &board()->log[low];
}

CUptiResult
cuptiProfilerHostEvaluateToGpuValues(CUpti_Profiler_Host_EvaluateToGpuValues_Params *pParams) {
  MAY_FAIL();
  struct span span = ((const struct image *)pParams->pCounterDataImage)->spans[pParams->rangeIndex];
  double active_ns = 0, dram_ns = 0, issue_ns = 0,
         percent = 100.0 / (double)(span.end_ns - span.start_ns);
  for (const struct log_entry *entry = first_ending_after(span.start_ns);
       entry < board()->log + board()->logged && entry->start_ns < span.end_ns; entry++) {
    double ns = (double)overlap_ns(entry->start_ns, entry->end_ns, span.start_ns, span.end_ns);
    active_ns += entry->issue > 0 ? ns : 0;
    dram_ns += ns * entry->dram;
    issue_ns += ns * entry->issue;
  }
  const struct {
    const char *prefix;
    double value;
  } metrics[] = {{"sm__cycles_active", active_ns * percent},
                 {"sm__warps_active", active_ns * percent / 2},
                 {"gpu__dram_throughput", dram_ns * percent},
                 {"dram__read_throughput", dram_ns * percent},
                 {"dram__bytes_read", dram_ns * MOCK_DRAM_BYTES_PER_NS},
                 {"sm__inst_executed_realtime", issue_ns * percent},
                 {"sm__inst_executed.", issue_ns * percent},
                 {"gpu__time_duration", (double)(span.end_ns - span.start_ns)},
                 {"smsp__warps_issue_stalled_barrier", active_ns}};
  for (size_t i = 0; i < pParams->numMetrics; i++) {
    pParams->pMetricValues[i] = 0;
    for (size_t m = 0; m < COUNT_OF(metrics); m++)
      if (!strncmp(pParams->ppMetricNames[i], metrics[m].prefix, strlen(metrics[m].prefix)))
        pParams->pMetricValues[i] = metrics[m].value;
  }
  return CUPTI_SUCCESS;
}
