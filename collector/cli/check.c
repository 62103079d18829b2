// Takes a real PM sampling burst, as a recording would, on each GPU that a program would see.
#include "collector/cli/check.h"

#include "collector/cuda/loader.h"
#include "collector/pm_sampler/burst.h"
#include "collector/pm_sampler/client.h"
#include "collector/process/child.h"
#include "collector/process/subprocess.h"
#include "collector/scheduler/gpu_lock.h"
#include "collector/scheduler/policy.h"
#include "schema/base/escape.h"

#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>

#define LOCK_TIMEOUT (5 * SECOND)
#define CHECK_TIMEOUT (60 * SECOND)

// A child process fills this in, since a process that has started CUDA cannot fork a sampler.
struct survey {
  struct error driver; // what was found, or else why not
  bool has_driver, can_drain;
  int count;
  struct surveyed_gpu {
    char uuid[UUID_TEXT_SIZE], name[128];
    int shared;
  } gpus[MAX_DEVICES];
};

static bool say(const char *subject, bool allowed, const char *text) {
  printf("%-10s%-5s", subject, allowed ? "yes" : "NO");
  escape_print(stdout, text, "", "");
  putchar('\n');
  fflush(stdout);
  return allowed;
}

static bool take_survey(void *context) {
  struct survey *survey = context;
  unsetenv("CUDA_INJECTION64_PATH");
  if (loader_load_driver(&survey->driver) && loader_start_driver(&survey->driver)) {
    int version = loader_driver_version();
    driver.cuDeviceGetCount(&survey->count);
    survey->count = MIN(survey->count, MAX_DEVICES);
    error_set(&survey->driver, "for CUDA %d.%d", version / 1000, version % 1000 / 10);
    survey->has_driver = true;
    survey->can_drain = driver.cuCtxRecordEvent;
  }
  for (int i = 0; i < survey->count; i++) {
    loader_uuid(i, survey->gpus[i].uuid);
    driver.cuDeviceGetName(survey->gpus[i].name, sizeof survey->gpus[i].name, i);
    driver.cuDeviceGetAttribute(&survey->gpus[i].shared, CU_DEVICE_ATTRIBUTE_MPS_ENABLED, i);
  }
  return true;
}

static bool take_burst(const struct cupti_copies *copies, const char *uuid, struct error *error) {
  struct pm_sampler sampler;
  bool sampled = false;
  pm_sampler_start(&sampler, copies);
  for (struct deadline deadline = deadline_after(CHECK_TIMEOUT);
       sampler.socket >= 0 && !deadline_passed(deadline);) {
    if (!sampler.commands_sent)
      pm_sampler_command(&sampler,
                         (struct pm_command_message){PM_SAMPLER_BURST, policy.usual_interval_ns,
                                                     BURST_SAMPLES, BURST_SAMPLES},
                         uuid);
    if (sampler.status.state == PM_SAMPLER_SAMPLING) pm_sampler_request_exit(&sampler);
    if (pm_sampler_next(&sampler, SECOND)) sampled = true;
  }
  pm_sampler_end(&sampler);
  return sampled ||
         FAIL(error, "%s", sampler.failure.text[0] ? sampler.failure.text : "no samples came");
}

static bool try_pm_sampling(const struct cupti_copies *copies, const struct surveyed_gpu *gpu,
                            struct error *error) {
  enum partition partition = partition_of(gpu->name, gpu->shared);
  if (partition) return FAIL(error, "%s", partition_problem(partition));
  struct gpu_lock lock = GPU_LOCK_NONE;
  struct deadline deadline = deadline_after(LOCK_TIMEOUT);
  bool locked;
  while (!(locked = gpu_lock_take(&lock, gpu->uuid, clock_steady_ns())) &&
         !deadline_passed(deadline))
    clock_sleep(10 * MILLISECOND);
  bool sampled = locked ? take_burst(copies, gpu->uuid, error)
                        : FAIL(error, "another gpucollect is using them; try again");
  gpu_lock_release(&lock, clock_steady_ns());
  return sampled;
}

static bool check_gpu(const struct cupti_copies *copies, const struct survey *survey, int index,
                      bool traceable) {
  struct error error;
  printf("\nGPU %d: ", index);
  escape_print(stdout, survey->gpus[index].name, "", "");
  putchar('\n');
  say("timeline", traceable, traceable ? "launches, copies, idle time and occupancy" : "see above");
  bool sampled = try_pm_sampling(copies, &survey->gpus[index], &error);
  say("counters", sampled, sampled ? "each kernel's limiting budget, and --deep" : error.text);
  return say("stalls", traceable && sampled && survey->can_drain,
             !survey->can_drain     ? "they need a driver for CUDA 12.5 or later; upgrade it"
             : sampled && traceable ? "stall reasons and source lines"
                                    : "they need the timeline and the counters");
}

bool check_machine(const struct cupti_copies *copies) {
  struct survey *survey = subprocess_share(sizeof *survey);
  if (!survey) return say("memory", false, "there is none left");
  error_set(&survey->driver, "it crashed or hung; see what nvidia-smi says");
  subprocess_run(take_survey, survey, CHECK_TIMEOUT);
  char library[PATH_MAX];
  struct error error;
  bool traceable = child_find_library(library, &error);
  say("library", traceable, traceable ? library : error.text);
  traceable &= say("driver", survey->has_driver, survey->driver.text);
  traceable &=
      say("CUPTI", copies->count, copies->count ? copies->items->path : copies->failure.text);
  bool everything = traceable && survey->count;
  for (int i = 0; i < survey->count; i++) everything &= check_gpu(copies, survey, i, traceable);
  munmap(survey, sizeof *survey);
  return everything;
}
