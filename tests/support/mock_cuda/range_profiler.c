// The Range Profiler. As on hardware, a replayed launch gets a record that is never finished.
#include "tests/support/mock_cuda/mock_cuda.h"

#include <string.h>

static bool armed;
static struct image *image;
static struct span measured;
static const char *base_metrics[] = {"sm__cycles_active",
                                     "sm__warps_active",
                                     "sm__inst_executed",
                                     "sm__inst_executed_pipe_fma",
                                     "sm__pipe_fp64_cycles_active",
                                     "sm__pipe_tensor_cycles_active",
                                     "sm__inst_executed_pipe_xu",
                                     "sm__inst_executed_pipe_alu",
                                     "l1tex__data_pipe_lsu_wavefronts",
                                     "lts__t_sectors",
                                     "gpu__dram_throughput",
                                     "dram__bytes_read",
                                     "dram__bytes_write",
                                     "smsp__warps_issue_stalled_barrier"};

// clang-format off
CALL(cuptiProfilerHostGetBaseMetrics, CUpti_Profiler_Host_GetBaseMetrics,
     (pParams->ppMetricNames = base_metrics, pParams->numMetrics = COUNT_OF(base_metrics)))
CALL(cuptiRangeProfilerGetCounterDataSize, CUpti_RangeProfiler_GetCounterDataSize,
     pParams->counterDataSize = sizeof *image + sizeof measured)
CALL(cuptiRangeProfilerCounterDataImageInitialize, CUpti_RangeProfiler_CounterDataImage_Initialize, 0)
CALL(cuptiRangeProfilerSetConfig, CUpti_RangeProfiler_SetConfig,
     image = (struct image *)pParams->pCounterDataImage)
CALL(cuptiRangeProfilerStart, CUpti_RangeProfiler_Start, armed = true)
CALL(cuptiRangeProfilerStop, CUpti_RangeProfiler_Stop, 0)
CALL(cuptiRangeProfilerDecodeData, CUpti_RangeProfiler_DecodeData, image->spans[0] = measured)
// clang-format on

CUptiResult cuptiRangeProfilerEnable(CUpti_RangeProfiler_Enable_Params *pParams) {
  MAY_FAIL();
  breach_if(!driver_is_idle(), "a replay was started on a busy context");
  board_claim(&board()->pm_owner, &board()->pc_owner);
  pParams->pRangeProfilerObject = (void *)&armed;
  return CUPTI_SUCCESS;
}

CUptiResult cuptiRangeProfilerDisable(CUpti_RangeProfiler_Disable_Params *pParams) {
  armed = false;
  board()->pm_owner = 0;
  return injected_failure(__func__);
}

bool range_profiler_see(const struct mock_kernel *kernel, struct span span, bool in_graph) {
  if (!armed) return false;
  breach_if(in_graph || kernel->waits_for_next || !strncmp(kernel->name, "nccl", 4),
            "a kernel was replayed that would hang");
  measured = span;
  clock_sleep(MOCK_REPLAY_NS);
  return true;
}
