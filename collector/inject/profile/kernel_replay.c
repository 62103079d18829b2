// Enables the Range Profiler for one launch at a time, so all other launches run at full speed.
#include "collector/inject/profile/kernel_replay.h"

#include "collector/protocol/record_clock.h"

#include <math.h>
#include <stdlib.h>
#include <string.h>

static bool prepare(struct kernel_replay *replay, int ordinal, struct error *error) {
  if (replay->metrics_ordinal == ordinal) return true;
  replay->metrics_ordinal = UNKNOWN;
  CUpti_Device_GetChipName_Params *chip =
      PARAMS(CUpti_Device_GetChipName_Params, .deviceIndex = (size_t)ordinal);
  if (!loader_load_cupti(FOR_REPLAYS, nullptr, error) ||
      !CUPTI(error, cuptiProfilerInitialize, PARAMS(CUpti_Profiler_Initialize_Params)) ||
      !CUPTI(error, cuptiDeviceGetChipName, chip) ||
      !replay_metrics_choose(&replay->metrics, chip->pChipName, error))
    return false;
  replay->metrics_ordinal = ordinal;
  return true;
}

static bool start(struct kernel_replay *replay, CUcontext context, struct error *error) {
  CUpti_RangeProfiler_Enable_Params *enable =
      PARAMS(CUpti_RangeProfiler_Enable_Params, .ctx = context);
  if (!CUPTI(error, cuptiRangeProfilerEnable, enable)) return false;
  replay->profiler = enable->pRangeProfilerObject;
  CUpti_RangeProfiler_GetCounterDataSize_Params *size = PARAMS(
      CUpti_RangeProfiler_GetCounterDataSize_Params, .pRangeProfilerObject = replay->profiler,
      .pMetricNames = replay->metrics.set.names, .numMetrics = replay->metrics.set.count,
      .maxNumOfRanges = 1, .maxNumRangeTreeNodes = 1);
  if (!CUPTI(error, cuptiRangeProfilerGetCounterDataSize, size)) return false;
  replay->image = calloc(1, replay->image_size = size->counterDataSize);
  return (replay->image || FAIL_MEMORY(error)) &&
         CUPTI(error, cuptiRangeProfilerCounterDataImageInitialize,
               PARAMS(CUpti_RangeProfiler_CounterDataImage_Initialize_Params,
                      .pRangeProfilerObject = replay->profiler,
                      .counterDataSize = replay->image_size, .pCounterData = replay->image)) &&
         CUPTI(error, cuptiRangeProfilerSetConfig,
               PARAMS(CUpti_RangeProfiler_SetConfig_Params,
                      .pRangeProfilerObject = replay->profiler,
                      .configSize = replay->metrics.set.config_size,
                      .pConfig = replay->metrics.set.config,
                      .counterDataImageSize = replay->image_size,
                      .pCounterDataImage = replay->image, .range = CUPTI_AutoRange,
                      .replayMode = CUPTI_KernelReplay, .maxRangesPerPass = 1,
                      .numNestingLevels = 1, .minNestingLevel = 1, .targetNestingLevel = 1)) &&
         CUPTI(error, cuptiRangeProfilerStart,
               PARAMS(CUpti_RangeProfiler_Start_Params, .pRangeProfilerObject = replay->profiler));
}

static bool report(struct kernel_replay *replay, const struct error *error) {
  connection_note(replay->connection, NOTE_REPLAY, "A replay failed: %s.", error->text);
  return false;
}

void kernel_replay_start(struct kernel_replay *replay, int ordinal, CUcontext context,
                         int64_t correlation) {
  struct error error;
  replay->message = (struct replay_message){correlation};
  replay->started = (prepare(replay, ordinal, &error) && start(replay, context, &error)) ||
                    report(replay, &error);
  if (replay->started)
    connection_put(replay->connection, MESSAGE_REPLAY, &replay->message, nullptr);
}

// Adjacent metrics that belong to the same quantity are weighted and summed.
static bool send_values(struct kernel_replay *replay, struct error *error) {
  double values[MAX_METRICS] = {}, sum = 0;
  if (!CUPTI(error, cuptiRangeProfilerDecodeData,
             PARAMS(CUpti_RangeProfiler_DecodeData_Params,
                    .pRangeProfilerObject = replay->profiler)) ||
      !metric_set_evaluate(&replay->metrics.set, replay->image, replay->image_size, 0, values,
                           error))
    return false;
  bool is_behind =
      loader_cupti_release(cupti_in_use.version) / 1000 < loader_driver_version() / 1000;
  if (!(values[0] >= 1 && values[0] < TRACE_MAX_NS))
    return FAIL(error, "CUPTI measured nothing%s",
                is_behind ? ", as CUPTI 12 does with a driver for CUDA 13; build the program, or "
                            "install its framework, for CUDA 13"
                          : "");
  replay->message.start_ns = replay->message.end_ns - llround(values[0]);
  for (size_t i = 0; i < replay->metrics.set.count; i++) {
    const char *quantity = replay->metrics.rows[i]->quantity;
    sum += values[i] * replay->metrics.rows[i]->weight;
    if (i + 1 < replay->metrics.set.count &&
        !strcmp(quantity, replay->metrics.rows[i + 1]->quantity))
      continue;
    if (sum >= 0 && sum < 0x1p62)
      connection_put(replay->connection, MESSAGE_VALUE,
                     &(struct value_message){replay->message.correlation, llround(sum)}, quantity);
    sum = 0;
  }
  return true;
}

bool kernel_replay_finish(struct kernel_replay *replay, bool launched) {
  struct error error;
  replay->message.end_ns = record_clock_ns();
  bool sent =
      replay->started &&
      ((CUPTI(&error, cuptiRangeProfilerStop,
              PARAMS(CUpti_RangeProfiler_Stop_Params, .pRangeProfilerObject = replay->profiler)) &&
        (!launched || send_values(replay, &error))) ||
       report(replay, &error));
  if (replay->profiler &&
      !CUPTI(&error, cuptiRangeProfilerDisable,
             PARAMS(CUpti_RangeProfiler_Disable_Params, .pRangeProfilerObject = replay->profiler)))
    report(replay, &error);
  free(replay->image);
  replay->image = nullptr;
  replay->profiler = nullptr;
  if (replay->started)
    connection_put(replay->connection, MESSAGE_REPLAY, &replay->message, nullptr);
  return sent && launched;
}
