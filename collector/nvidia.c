// Loads NVIDIA's libraries, and words their errors. They are never unloaded.
#include "collector/nvidia.h"

#include "collector/locate.h"
#include "schema/array.h"

#include <dlfcn.h>
#include <limits.h>
#include <stdio.h>
#include <string.h>

// CUPTI 12.0 to 13.x, whose activity records share the layouts that we decode.
enum { OLDEST_CUPTI = 19, FIRST_UNKNOWN_CUPTI = 140000 };

struct driver driver;
struct cupti cupti;

struct symbol {
  const char *name;
  void *pointer;
};

// cuda.h renames many functions with macros, so each name is expanded before it is quoted.
#define QUOTE(name) #name
#define DRIVER_SYMBOL(name) {QUOTE(name), &driver.name},
#define CUPTI_SYMBOL(name) {QUOTE(name), &cupti.name},

// Returns the name of a symbol that is missing, or NULL.
static const char *bind_symbols(void *library, const struct symbol *symbols, size_t count) {
  for (size_t i = 0; i < count; i++) {
    void *address = dlsym(library, symbols[i].name);
    if (!address) return symbols[i].name;
    memcpy(symbols[i].pointer, &address, sizeof address);
  }
  return NULL;
}

bool nvidia_load_driver(struct error *error) {
  const struct symbol needed[] = {DRIVER_FUNCTIONS(DRIVER_SYMBOL)};
  const struct symbol newer[] = {NEWER_DRIVER_FUNCTIONS(DRIVER_SYMBOL)};
  void *library = dlopen("libcuda.so.1", RTLD_NOW);
  if (!library) return FAIL(error, "there is no NVIDIA driver (%s)", dlerror());
  bind_symbols(library, newer, COUNT_OF(newer));
  const char *missing = bind_symbols(library, needed, COUNT_OF(needed));
  return !missing || FAIL(error, "the NVIDIA driver lacks %s; upgrade it", missing);
}

bool nvidia_start_driver(struct error *error) {
  CUresult result = driver.cuInit(0);
  return result == CUDA_SUCCESS ||
         FAIL(error, "no GPU is usable (cuInit gave error %d); see what nvidia-smi says", result);
}

// CUPTI loads it by bare name when a sampler starts, and must get the one that belongs to it.
static void open_companion(void *symbol) {
  Dl_info where;
  const char *slash = dladdr(symbol, &where) ? strrchr(where.dli_fname, '/') : NULL;
  if (!slash) return;
  char path[PATH_MAX];
  snprintf(path, sizeof path, "%.*s/libnvperf_host.so", (int)(slash - where.dli_fname),
           where.dli_fname);
  dlopen(path, RTLD_LAZY);
}

static bool bind_cupti(void *library, const struct symbol *symbols, size_t count,
                       struct error *error) {
  const char *missing = bind_symbols(library, symbols, count);
  return !missing || FAIL(error, "this CUPTI lacks %s; use CUDA 12.6 or later", missing);
}

static void *load_tracing(struct error *error) {
  const struct symbol tracing[] = {TRACING_FUNCTIONS(CUPTI_SYMBOL)};
  int driver_version = INT_MAX;
  if (driver.cuDriverGetVersion) driver.cuDriverGetVersion(&driver_version);
  void *library = locate_cupti(driver_version, error);
  uint32_t version = 0;
  if (!library || !bind_cupti(library, tracing, COUNT_OF(tracing), error) ||
      !CUPTI(error, cuptiGetVersion, &version))
    return NULL;
  if (version < OLDEST_CUPTI || version >= FIRST_UNKNOWN_CUPTI) {
    error_set(error, "the records of CUPTI version %u are not known; use CUDA 12 or 13", version);
    return NULL;
  }
  return library;
}

// Other threads may be calling the tracing functions, so those are bound only once.
bool nvidia_load_cupti(enum cupti_use use, struct error *error) {
  static void *library;
  const struct symbol counters[] = {COUNTER_FUNCTIONS(CUPTI_SYMBOL)};
  library = library ?: load_tracing(error);
  if (library && use != FOR_TRACING) open_companion((void *)cupti.cuptiGetVersion);
  return library &&
         (use != FOR_COUNTERS || bind_cupti(library, counters, COUNT_OF(counters), error));
}

static const char *remedy(CUptiResult result) {
  switch (result) {
  case CUPTI_ERROR_INSUFFICIENT_PRIVILEGES:
  case CUPTI_ERROR_VIRTUALIZED_DEVICE_INSUFFICIENT_PRIVILEGES:
    return "; the driver denies this user the GPU's counters, so run as root (in a container, with "
           "--cap-add SYS_ADMIN), or load the nvidia module with "
           "NVreg_RestrictProfilingToAdminUsers=0";
  case CUPTI_ERROR_HARDWARE_BUSY:
    return "; another tool holds the GPU's counters, so stop it, or for DCGM run: "
           "dcgmi profile --pause";
  case CUPTI_ERROR_MULTIPLE_SUBSCRIBERS_NOT_SUPPORTED:
    return "; another profiler is active in the program, so turn that one off";
  default: return "";
  }
}

bool nvidia_check(CUptiResult result, const char *call, struct error *error) {
  if (result == CUPTI_SUCCESS) return true;
  const char *name = NULL;
  cupti.cuptiGetResultString(result, &name);
  return FAIL(error, "%s failed with %s%s", call, name ?: "an unknown error", remedy(result));
}

bool nvidia_uuid(CUdevice device, char text[UUID_TEXT_SIZE]) {
  CUuuid uuid;
  if (driver.cuDeviceGetUuid(&uuid, device) != CUDA_SUCCESS) return false;
  char *at = stpcpy(text, "GPU");
  for (int i = 0; i < 16; i++)
    at += snprintf(at, 4, i == 0 || (i >= 4 && i <= 10 && i % 2 == 0) ? "-%02x" : "%02x",
                   (unsigned char)uuid.bytes[i]);
  return true;
}
