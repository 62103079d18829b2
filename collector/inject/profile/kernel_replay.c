// The profiler is enabled for one launch at a time, so every other launch runs at full speed.
#include "collector/inject/profile/kernel_replay.h"

#include "collector/inject/connection.h"
#include "collector/inject/profile/replay_metrics.h"
#include "collector/protocol/record_clock.h"

#include <math.h>
#include <stdlib.h>
#include <string.h>

static struct replay_metrics metrics;
static int metrics_ordinal = UNKNOWN;
static CUpti_RangeProfiler_Object *profiler;
static uint8_t *image;
static size_t image_size;
static bool started;
static struct replay_message mark;

static bool prepare(int ordinal, struct error *error) {
  if (metrics_ordinal == ordinal) return true;
  metrics_ordinal = UNKNOWN;
  CUpti_Device_GetChipName_Params *chip =
      PARAMS(CUpti_Device_GetChipName_Params, .deviceIndex = (size_t)ordinal);
  if (!loader_load_cupti(FOR_REPLAYS, error) ||
      !CUPTI(error, cuptiProfilerInitialize, PARAMS(CUpti_Profiler_Initialize_Params)) ||
      !CUPTI(error, cuptiDeviceGetChipName, chip) ||
      !replay_metrics_choose(&metrics, chip->pChipName, error))
    return false;
  metrics_ordinal = ordinal;
  return true;
}

static bool start(CUcontext context, struct error *error) {
  CUpti_RangeProfiler_Enable_Params *enable =
      PARAMS(CUpti_RangeProfiler_Enable_Params, .ctx = context);
  if (!CUPTI(error, cuptiRangeProfilerEnable, enable)) return false;
  profiler = enable->pRangeProfilerObject;
  CUpti_RangeProfiler_GetCounterDataSize_Params *size =
      PARAMS(CUpti_RangeProfiler_GetCounterDataSize_Params, .pRangeProfilerObject = profiler,
             .pMetricNames = metrics.set.names, .numMetrics = metrics.set.count,
             .maxNumOfRanges = 1, .maxNumRangeTreeNodes = 1);
  if (!CUPTI(error, cuptiRangeProfilerGetCounterDataSize, size)) return false;
  image = calloc(1, image_size = size->counterDataSize);
  return (image || FAIL_MEMORY(error)) &&
         CUPTI(error, cuptiRangeProfilerCounterDataImageInitialize,
               PARAMS(CUpti_RangeProfiler_CounterDataImage_Initialize_Params,
                      .pRangeProfilerObject = profiler, .counterDataSize = image_size,
                      .pCounterData = image)) &&
         CUPTI(error, cuptiRangeProfilerSetConfig,
               PARAMS(CUpti_RangeProfiler_SetConfig_Params, .pRangeProfilerObject = profiler,
                      .configSize = metrics.set.config_size, .pConfig = metrics.set.config,
                      .counterDataImageSize = image_size, .pCounterDataImage = image,
                      .range = CUPTI_AutoRange, .replayMode = CUPTI_KernelReplay,
                      .maxRangesPerPass = 1, .numNestingLevels = 1, .minNestingLevel = 1,
                      .targetNestingLevel = 1)) &&
         CUPTI(error, cuptiRangeProfilerStart,
               PARAMS(CUpti_RangeProfiler_Start_Params, .pRangeProfilerObject = profiler));
}

static bool report(const struct error *error) {
  connection_note(NOTE_REPLAY, "A replay failed: %s.", error->text);
  return false;
}

void kernel_replay_start(int ordinal, CUcontext context, int64_t correlation) {
  struct error error;
  mark = (struct replay_message){correlation};
  started = (prepare(ordinal, &error) && start(context, &error)) || report(&error);
  if (started) connection_put(MESSAGE_REPLAY, &mark, NULL);
}

// Neighbouring metrics of one quantity add up to it.
static bool send_values(struct error *error) {
  double values[MAX_METRICS] = {0}, sum = 0;
  if (!CUPTI(error, cuptiRangeProfilerDecodeData,
             PARAMS(CUpti_RangeProfiler_DecodeData_Params, .pRangeProfilerObject = profiler)) ||
      !metric_set_evaluate(&metrics.set, image, image_size, 0, values, error))
    return false;
  bool is_behind =
      loader_cupti_release(cupti_in_use.version) / 1000 < loader_driver_version() / 1000;
  if (!(values[0] >= 1 && values[0] < TRACE_MAX_NS))
    return FAIL(error, "CUPTI measured nothing%s",
                is_behind ? ", as CUPTI 12 does with a driver for CUDA 13; build the program, or "
                            "install its framework, for CUDA 13"
                          : "");
  mark.start_ns = mark.end_ns - llround(values[0]);
  for (size_t i = 0; i < metrics.set.count; i++) {
    const char *quantity = metrics.rows[i]->quantity;
    sum += values[i] * metrics.rows[i]->weight;
    if (i + 1 < metrics.set.count && !strcmp(quantity, metrics.rows[i + 1]->quantity)) continue;
    if (sum >= 0 && sum < 0x1p62)
      connection_put(MESSAGE_VALUE, &(struct value_message){mark.correlation, llround(sum)},
                     quantity);
    sum = 0;
  }
  return true;
}

bool kernel_replay_finish(bool launched) {
  struct error error;
  mark.end_ns = record_clock_ns();
  bool sent = started &&
              ((CUPTI(&error, cuptiRangeProfilerStop,
                      PARAMS(CUpti_RangeProfiler_Stop_Params, .pRangeProfilerObject = profiler)) &&
                (!launched || send_values(&error))) ||
               report(&error));
  if (profiler &&
      !CUPTI(&error, cuptiRangeProfilerDisable,
             PARAMS(CUpti_RangeProfiler_Disable_Params, .pRangeProfilerObject = profiler)))
    report(&error);
  free(image);
  image = NULL;
  profiler = NULL;
  if (started) connection_put(MESSAGE_REPLAY, &mark, NULL);
  return sent && launched;
}
