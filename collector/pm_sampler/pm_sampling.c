// Enables, runs and decodes bursts of PM sampling.
#include "collector/pm_sampler/pm_sampling.h"

#include "schema/base/array.h"

#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>

// A raw sample of Hopper takes up to 20 KB, so this holds a burst twice over.
enum { HARDWARE_BUFFER_BYTES = 64 << 20 };

bool pm_sampling_initialize(const char *cupti_path, struct error *error) {
  // With every GPU visible and in bus order, CUDA's and the profiler's device numbers agree.
  unsetenv("CUDA_VISIBLE_DEVICES");
  setenv("CUDA_DEVICE_ORDER", "PCI_BUS_ID", 1);
  unsetenv("CUDA_INJECTION64_PATH");
  return loader_load_driver(error) && loader_open_cupti(cupti_path, error) &&
         loader_load_cupti(FOR_PM_SAMPLING, nullptr, error) && loader_start_driver(error) &&
         CUPTI(error, cuptiProfilerInitialize, PARAMS(CUpti_Profiler_Initialize_Params));
}

bool pm_sampling_attach(struct pm_sampling *sampling, const char *uuid, struct error *error) {
  int count = 0, device = 0;

  driver.cuDeviceGetCount(&count);
  while (device < count && !(loader_uuid(device, sampling->uuid) && !strcmp(sampling->uuid, uuid)))
    device++;
  if (device == count)
    return FAIL(error, "the program's device is not a whole GPU that gpucollect can see");
  sampling->device = (size_t)device;
  CUpti_Device_GetChipName_Params *chip =
      PARAMS(CUpti_Device_GetChipName_Params, .deviceIndex = sampling->device);
  if (!CUPTI(error, cuptiDeviceGetChipName, chip)) return false;
  sampling->cycle_trigger =
      !strncasecmp(chip->pChipName, "TU", 2) || !strcasecmp(chip->pChipName, "GA100");
  int clock_khz = 0, bus_bits = 0;
  driver.cuDeviceGetAttribute(&clock_khz, CU_DEVICE_ATTRIBUTE_MEMORY_CLOCK_RATE, device);
  driver.cuDeviceGetAttribute(&bus_bits, CU_DEVICE_ATTRIBUTE_GLOBAL_MEMORY_BUS_WIDTH, device);
  sampling->peak_dram_gb_per_s = peak_dram_gb_per_s(clock_khz, bus_bits);
  return metrics_choose(&sampling->metrics, chip->pChipName, error);
}

void pm_sampling_free(struct pm_sampling *sampling) {
  struct error ignored;
  pm_sampling_disable(sampling, &ignored);
  metric_set_free(&sampling->metrics.set);
  pm_sampling_drop_image(sampling);
}

void pm_sampling_drop_image(struct pm_sampling *sampling) {
  if (sampling->image) munmap(sampling->image, sampling->image_size);
  sampling->image = nullptr;
}

bool pm_sampling_clear_image(struct pm_sampling *sampling, struct error *error) {
  sampling->decoded = sampling->evaluated = 0;
  return CUPTI(error, cuptiPmSamplingCounterDataImageInitialize,
               PARAMS(CUpti_PmSampling_CounterDataImage_Initialize_Params,
                      .pPmSamplingObject = sampling->object,
                      .counterDataSize = sampling->image_size, .pCounterData = sampling->image));
}

// CUPTI requires the size to be queried after each enable, though it does not change.
static bool make_image(struct pm_sampling *sampling, struct error *error) {
  CUpti_PmSampling_GetCounterDataSize_Params *size =
      PARAMS(CUpti_PmSampling_GetCounterDataSize_Params, .pPmSamplingObject = sampling->object,
             .pMetricNames = sampling->metrics.set.names, .numMetrics = sampling->metrics.set.count,
             .maxSamples = IMAGE_SAMPLES);
  if (!CUPTI(error, cuptiPmSamplingGetCounterDataSize, size)) return false;
  if (!sampling->image) {
    void *image = mmap(nullptr, size->counterDataSize, PROT_READ | PROT_WRITE,
                       MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
    if (image == MAP_FAILED) return FAIL_MEMORY(error);
    // A launch may be waiting, and faulting in small pages would double the time that enabling
    // takes.
    madvise(image, size->counterDataSize, MADV_HUGEPAGE);
    sampling->image = image;
    sampling->image_size = size->counterDataSize;
  }
  return pm_sampling_clear_image(sampling, error);
}

bool pm_sampling_enable(struct pm_sampling *sampling, int64_t interval_ns, struct error *error) {
  CUpti_PmSampling_Enable_Params *enable =
      PARAMS(CUpti_PmSampling_Enable_Params, .deviceIndex = sampling->device);
  if (!pm_sampling_disable(sampling, error) || !CUPTI(error, cuptiPmSamplingEnable, enable))
    return false;
  sampling->object = enable->pPmSamplingObject;
  sampling->interval_ns = interval_ns;
  // Chips without a timer count cycles of a clock that runs at about 1.5 GHz under load.
  bool cycles = sampling->cycle_trigger;
  return CUPTI(error, cuptiPmSamplingSetConfig,
               PARAMS(CUpti_PmSampling_SetConfig_Params, .pPmSamplingObject = sampling->object,
                      .configSize = sampling->metrics.set.config_size,
                      .pConfig = sampling->metrics.set.config,
                      .hardwareBufferSize = HARDWARE_BUFFER_BYTES,
                      .samplingInterval = (uint64_t)(cycles ? interval_ns * 3 / 2 : interval_ns),
                      .triggerMode = cycles ? CUPTI_PM_SAMPLING_TRIGGER_MODE_GPU_SYSCLK_INTERVAL
                                            : CUPTI_PM_SAMPLING_TRIGGER_MODE_GPU_TIME_INTERVAL)) &&
         make_image(sampling, error);
}

bool pm_sampling_disable(struct pm_sampling *sampling, struct error *error) {
  CUpti_PmSampling_Object *object = sampling->object;
  sampling->object = nullptr;
  return !object || CUPTI(error, cuptiPmSamplingDisable,
                          PARAMS(CUpti_PmSampling_Disable_Params, .pPmSamplingObject = object));
}

bool pm_sampling_start(struct pm_sampling *sampling, struct error *error) {
  return CUPTI(error, cuptiPmSamplingStart,
               PARAMS(CUpti_PmSampling_Start_Params, .pPmSamplingObject = sampling->object));
}

bool pm_sampling_stop(struct pm_sampling *sampling, struct error *error) {
  return CUPTI(error, cuptiPmSamplingStop,
               PARAMS(CUpti_PmSampling_Stop_Params, .pPmSamplingObject = sampling->object));
}

bool pm_sampling_decode(struct pm_sampling *sampling, bool *lost, struct error *error) {
  CUpti_PmSampling_DecodeData_Params *decode =
      PARAMS(CUpti_PmSampling_DecodeData_Params, .pPmSamplingObject = sampling->object,
             .pCounterDataImage = sampling->image, .counterDataImageSize = sampling->image_size);
  CUptiResult result = cupti.cuptiPmSamplingDecodeData(decode);
  *lost = decode->overflow || result == CUPTI_ERROR_OUT_OF_MEMORY;
  if (*lost) return pm_sampling_disable(sampling, error);
  CUpti_PmSampling_GetCounterDataInfo_Params *info =
      PARAMS(CUpti_PmSampling_GetCounterDataInfo_Params, .pCounterDataImage = sampling->image,
             .counterDataImageSize = sampling->image_size);
  if (!loader_check_result(result, "cuptiPmSamplingDecodeData", error) ||
      !CUPTI(error, cuptiPmSamplingGetCounterDataInfo, info))
    return false;
  int64_t offset_ns = loader_time_offset_ns();
  size_t first = sampling->decoded;
  for (; sampling->decoded < MIN(info->numCompletedSamples, IMAGE_SAMPLES); sampling->decoded++) {
    CUpti_PmSampling_CounterData_GetSampleInfo_Params *times =
        PARAMS(CUpti_PmSampling_CounterData_GetSampleInfo_Params,
               .pPmSamplingObject = sampling->object, .pCounterDataImage = sampling->image,
               .counterDataImageSize = sampling->image_size, .sampleIndex = sampling->decoded);
    if (!CUPTI(error, cuptiPmSamplingCounterDataGetSampleInfo, times)) return false;
    sampling->spans[sampling->decoded] = (struct span){(int64_t)times->startTimestamp + offset_ns,
                                                       (int64_t)times->endTimestamp + offset_ns};
  }
  // The first sample of a burst spans the gap before the burst, in which the counters wrap.
  if (first < sampling->decoded) sampling->spans[first] = (struct span){};
  return true;
}

bool pm_sampling_evaluate(struct pm_sampling *sampling, size_t most,
                          bool (*take)(void *context, const struct sample_record *), void *context,
                          struct error *error) {
  for (; most && sampling->evaluated < sampling->decoded; most--) {
    size_t entry = sampling->evaluated++;
    struct span span = sampling->spans[entry];
    // A stop can leave an unfinished entry that the next burst completes, with the wrong length.
    int64_t length_ns = span.end_ns - span.start_ns;
    if (length_ns < sampling->interval_ns / 2 || length_ns > sampling->interval_ns * 4) continue;
    struct sample_record sample = {.start_ns = span.start_ns, .end_ns = span.end_ns};
    if (!metrics_evaluate(&sampling->metrics, sampling->image, sampling->image_size, entry,
                          sampling->peak_dram_gb_per_s, &sample, error))
      return false;
    if (!take(context, &sample)) return FAIL_MEMORY(error);
  }
  return true;
}

int64_t pm_sampling_room(const struct pm_sampling *sampling) {
  return IMAGE_SAMPLES - (int64_t)sampling->decoded;
}
