// Enables, runs and decodes bursts of PM sampling.
#include "collector/pm_sampler/pm_sampling.h"

#include "schema/base/array.h"

#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>

// A raw sample of Hopper takes up to 20 KB, so this holds a burst twice over.
enum { HARDWARE_BUFFER_BYTES = 64 << 20 };

bool counters_initialize(const char *cupti_path, struct error *error) {
  // With every GPU visible and in bus order, CUDA's and the profiler's device numbers agree.
  unsetenv("CUDA_VISIBLE_DEVICES");
  setenv("CUDA_DEVICE_ORDER", "PCI_BUS_ID", 1);
  unsetenv("CUDA_INJECTION64_PATH");
  return nvidia_load_driver(error) && nvidia_open_cupti(cupti_path, error) &&
         nvidia_load_cupti(FOR_COUNTERS, error) && nvidia_start_driver(error) &&
         CUPTI(error, cuptiProfilerInitialize, PARAMS(CUpti_Profiler_Initialize_Params));
}

bool counters_attach(struct counters *counters, const char *uuid, struct error *error) {
  int count = 0, device = 0;

  driver.cuDeviceGetCount(&count);
  while (device < count && !(nvidia_uuid(device, counters->uuid) && !strcmp(counters->uuid, uuid)))
    device++;
  if (device == count)
    return FAIL(error, "the program's device is not a whole GPU that gpucollect can see");
  counters->device = (size_t)device;
  CUpti_Device_GetChipName_Params *chip =
      PARAMS(CUpti_Device_GetChipName_Params, .deviceIndex = counters->device);
  if (!CUPTI(error, cuptiDeviceGetChipName, chip)) return false;
  counters->cycle_trigger =
      !strncasecmp(chip->pChipName, "TU", 2) || !strcasecmp(chip->pChipName, "GA100");
  int clock_khz = 0, bus_bits = 0;
  driver.cuDeviceGetAttribute(&clock_khz, CU_DEVICE_ATTRIBUTE_MEMORY_CLOCK_RATE, device);
  driver.cuDeviceGetAttribute(&bus_bits, CU_DEVICE_ATTRIBUTE_GLOBAL_MEMORY_BUS_WIDTH, device);
  counters->peak_dram_gb_per_s = peak_dram_gb_per_s(clock_khz, bus_bits);
  return metrics_choose(&counters->metrics, chip->pChipName, error);
}

void counters_free(struct counters *counters) {
  struct error ignored;
  counters_disable(counters, &ignored);
  metric_set_free(&counters->metrics.set);
  counters_drop_image(counters);
}

void counters_drop_image(struct counters *counters) {
  if (counters->image) munmap(counters->image, counters->image_size);
  counters->image = NULL;
}

static bool clear_image(struct counters *counters, struct error *error) {
  counters->decoded = counters->evaluated = 0;
  return CUPTI(error, cuptiPmSamplingCounterDataImageInitialize,
               PARAMS(CUpti_PmSampling_CounterDataImage_Initialize_Params,
                      .pPmSamplingObject = counters->object,
                      .counterDataSize = counters->image_size, .pCounterData = counters->image));
}

// CUPTI wants the size asked for after each enable, though it does not change.
static bool make_image(struct counters *counters, struct error *error) {
  CUpti_PmSampling_GetCounterDataSize_Params *size =
      PARAMS(CUpti_PmSampling_GetCounterDataSize_Params, .pPmSamplingObject = counters->object,
             .pMetricNames = counters->metrics.set.names, .numMetrics = counters->metrics.set.count,
             .maxSamples = IMAGE_SAMPLES);
  if (!CUPTI(error, cuptiPmSamplingGetCounterDataSize, size)) return false;
  if (!counters->image) {
    void *image = mmap(NULL, size->counterDataSize, PROT_READ | PROT_WRITE,
                       MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
    if (image == MAP_FAILED) return FAIL_MEMORY(error);
    // The program may be waiting, and faulting in small pages takes as long as all the rest.
    madvise(image, size->counterDataSize, MADV_HUGEPAGE);
    counters->image = image;
    counters->image_size = size->counterDataSize;
  }
  return clear_image(counters, error);
}

bool counters_enable(struct counters *counters, int64_t interval_ns, struct error *error) {
  CUpti_PmSampling_Enable_Params *enable =
      PARAMS(CUpti_PmSampling_Enable_Params, .deviceIndex = counters->device);
  if (!counters_disable(counters, error) || !CUPTI(error, cuptiPmSamplingEnable, enable))
    return false;
  counters->object = enable->pPmSamplingObject;
  counters->interval_ns = interval_ns;
  // Chips without a timer count cycles of a clock that runs at about 1.5 GHz under load.
  bool cycles = counters->cycle_trigger;
  return CUPTI(error, cuptiPmSamplingSetConfig,
               PARAMS(CUpti_PmSampling_SetConfig_Params, .pPmSamplingObject = counters->object,
                      .configSize = counters->metrics.set.config_size,
                      .pConfig = counters->metrics.set.config,
                      .hardwareBufferSize = HARDWARE_BUFFER_BYTES,
                      .samplingInterval = (uint64_t)(cycles ? interval_ns * 3 / 2 : interval_ns),
                      .triggerMode = cycles ? CUPTI_PM_SAMPLING_TRIGGER_MODE_GPU_SYSCLK_INTERVAL
                                            : CUPTI_PM_SAMPLING_TRIGGER_MODE_GPU_TIME_INTERVAL)) &&
         make_image(counters, error);
}

bool counters_disable(struct counters *counters, struct error *error) {
  CUpti_PmSampling_Object *object = counters->object;
  counters->object = NULL;
  return !object || CUPTI(error, cuptiPmSamplingDisable,
                          PARAMS(CUpti_PmSampling_Disable_Params, .pPmSamplingObject = object));
}

bool counters_start(struct counters *counters, struct error *error) {
  return CUPTI(error, cuptiPmSamplingStart,
               PARAMS(CUpti_PmSampling_Start_Params, .pPmSamplingObject = counters->object));
}

bool counters_stop(struct counters *counters, struct error *error) {
  return CUPTI(error, cuptiPmSamplingStop,
               PARAMS(CUpti_PmSampling_Stop_Params, .pPmSamplingObject = counters->object));
}

bool counters_decode(struct counters *counters, bool *lost, struct error *error) {
  CUpti_PmSampling_DecodeData_Params *decode =
      PARAMS(CUpti_PmSampling_DecodeData_Params, .pPmSamplingObject = counters->object,
             .pCounterDataImage = counters->image, .counterDataImageSize = counters->image_size);
  CUptiResult result = cupti.cuptiPmSamplingDecodeData(decode);
  *lost = decode->overflow || result == CUPTI_ERROR_OUT_OF_MEMORY;
  if (*lost) return counters_disable(counters, error);
  CUpti_PmSampling_GetCounterDataInfo_Params *info =
      PARAMS(CUpti_PmSampling_GetCounterDataInfo_Params, .pCounterDataImage = counters->image,
             .counterDataImageSize = counters->image_size);
  if (!nvidia_check(result, "cuptiPmSamplingDecodeData", error) ||
      !CUPTI(error, cuptiPmSamplingGetCounterDataInfo, info))
    return false;
  int64_t offset_ns = nvidia_time_offset_ns();
  for (; counters->decoded < MIN(info->numCompletedSamples, IMAGE_SAMPLES); counters->decoded++) {
    CUpti_PmSampling_CounterData_GetSampleInfo_Params *times =
        PARAMS(CUpti_PmSampling_CounterData_GetSampleInfo_Params,
               .pPmSamplingObject = counters->object, .pCounterDataImage = counters->image,
               .counterDataImageSize = counters->image_size, .sampleIndex = counters->decoded);
    if (!CUPTI(error, cuptiPmSamplingCounterDataGetSampleInfo, times)) return false;
    counters->spans[counters->decoded] = (struct span){(int64_t)times->startTimestamp + offset_ns,
                                                       (int64_t)times->endTimestamp + offset_ns};
  }
  return true;
}

bool counters_evaluate(struct counters *counters,
                       bool (*take)(void *context, const struct sample_record *), void *context,
                       struct error *error) {
  // A burst's first sample spans the gap before it, over which the counters wrap. A stop can also
  // leave an unfinished entry, which the next burst completes.
  for (size_t entry = counters->evaluated + 1; entry < counters->decoded; entry++) {
    struct span span = counters->spans[entry];
    int64_t length_ns = span.end_ns - span.start_ns;
    if (length_ns < counters->interval_ns / 2 || length_ns > counters->interval_ns * 4) continue;
    struct sample_record sample = {.start_ns = span.start_ns, .end_ns = span.end_ns};
    if (!metrics_evaluate(&counters->metrics, counters->image, counters->image_size, entry,
                          counters->peak_dram_gb_per_s, &sample, error))
      return false;
    if (!take(context, &sample)) return FAIL_MEMORY(error);
  }
  counters->evaluated = counters->decoded;
  // Clearing takes some 70 ms however little the image holds, so short bursts share one.
  return !counters->object || counters->decoded + BURST_SAMPLES < IMAGE_SAMPLES ||
         clear_image(counters, error);
}
