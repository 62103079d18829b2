// Loads NVIDIA's libraries, and turns their error codes into messages. They are never unloaded.
#include "collector/cuda/loader.h"

#include "collector/cuda/find_cupti.h"
#include "schema/base/array.h"

#include <dlfcn.h>
#include <fnmatch.h>
#include <limits.h>
#include <link.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

struct driver driver;
struct cupti cupti;
struct cupti_in_use cupti_in_use = {.version = UNKNOWN, .clock = CLOCK_REALTIME};
static void *driver_library, *cupti_library;

struct symbol {
  const char *name;
  void *pointer;
};

// cuda.h renames many functions with macros, so each name is expanded before it is quoted.
#define QUOTE(name) #name
#define DRIVER_SYMBOL(name) {QUOTE(name), &driver.name},
#define CUPTI_SYMBOL(name) {QUOTE(name), &cupti.name},

// Returns the name of a symbol that is missing, or nullptr.
static const char *bind_symbols(void *library, const struct symbol *symbols, size_t count) {
  for (size_t i = 0; i < count; i++) {
    void *address = dlsym(library, symbols[i].name);
    if (!address) return symbols[i].name;
    memcpy(symbols[i].pointer, &address, sizeof address);
  }
  return nullptr;
}

bool loader_load_driver(struct error *error) {
  const struct symbol needed[] = {{"cuEventElapsedTime", &driver.elapsed_time},
                                  DRIVER_FUNCTIONS(DRIVER_SYMBOL)};
  const struct symbol newer[] = {NEWER_DRIVER_FUNCTIONS(DRIVER_SYMBOL)};
  void *library = driver_library = dlopen("libcuda.so.1", RTLD_NOW);
  if (!library) return FAIL(error, "there is no NVIDIA driver (%s)", dlerror());
  bind_symbols(library, newer, COUNT_OF(newer));
  const char *missing = bind_symbols(library, needed, COUNT_OF(needed));
  return !missing || FAIL(error, "the NVIDIA driver lacks %s; upgrade it", missing);
}

bool loader_start_driver(struct error *error) {
  CUresult result = driver.cuInit(0);
  return result == CUDA_SUCCESS ||
         FAIL(error, "no GPU is usable (cuInit gave error %d); see what nvidia-smi says", result);
}

bool loader_driver_has(const char *function) { return dlsym(driver_library, function); }

int loader_driver_version(void) {
  int version = INT_MAX;
  if (driver.cuDriverGetVersion) driver.cuDriverGetVersion(&version);
  return version;
}

int loader_cupti_release(int64_t version) {
  static const int minors_of_12[] = {1, 2, 2, 3, 4, 5, 6, 6, 8, 9, 9};
  if (version >= 130000) return (int)(version / 10000 * 1000 + version / 100 % 100 * 10);
  return 12000 +
         10 * minors_of_12[MIN(MAX(version - OLDEST_CUPTI, 0), (int)COUNT_OF(minors_of_12) - 1)];
}

// CUPTI loads libnvperf_host by bare name when sampling starts. Loading the one beside it first
// makes sure that the two match.
static void open_companion(void) {
  const char *own = cupti_in_use.path, *slash = strrchr(own, '/');
  if (!slash) return;
  char path[PATH_MAX];
  snprintf(path, sizeof path, "%.*s/libnvperf_host.so", (int)(slash - own), own);
  dlopen(path, RTLD_LAZY);
}

// The two possible clocks are decades apart, so one timestamp tells which CUPTI uses.
static clockid_t find_clock(void) {
  uint64_t stamp = 0;
  bool raw = cupti.cuptiGetTimestamp(&stamp) == CUPTI_SUCCESS &&
             stamp - (uint64_t)clock_read_ns(CLOCK_MONOTONIC_RAW) + SECOND < 2 * SECOND;
  return raw ? CLOCK_MONOTONIC_RAW : CLOCK_REALTIME;
}

static bool adopt(void *library, struct error *error) {
  const struct symbol tracing[] = {TRACING_FUNCTIONS(CUPTI_SYMBOL)};
  const char *missing = bind_symbols(library, tracing, COUNT_OF(tracing));
  uint32_t version = 0;
  Dl_info where;
  if (missing) return FAIL(error, "this CUPTI lacks %s; use CUDA 12 or 13", missing);
  if (!CUPTI(error, cuptiGetVersion, &version)) return false;
  cupti_in_use = (struct cupti_in_use){
      dladdr((void *)cupti.cuptiGetVersion, &where) ? where.dli_fname : "", version, find_clock()};
  if (version < OLDEST_CUPTI || version >= FIRST_UNKNOWN_CUPTI)
    return FAIL(error, "the records of CUPTI version %u are not known; use CUDA 12 or 13", version);
  cupti_library = library;
  return true;
}

bool loader_open_cupti(const char *path, struct error *error) {
  void *library = dlopen(path, RTLD_NOW);
  return library ? adopt(library, error) : FAIL(error, "CUPTI cannot be loaded (%s)", dlerror());
}

// Wheels that bundle their libraries put a hash in the name, as in libcupti-ae79a72e.so.12.
static int match_bundled(struct dl_phdr_info *object, size_t, void *found) {
  if (fnmatch("*/libcupti-*.so.1[2-9]*", object->dlpi_name, 0)) return 0;
  *(const char **)found = object->dlpi_name;
  return 1;
}

static void *find_loaded(void) {
  const char *bundled = nullptr;
  dl_iterate_phdr(match_bundled, &bundled);
  const char *const names[] = {"libcupti.so.13", "libcupti.so.12", bundled};
  void *library = nullptr;
  for (size_t i = 0; !library && i < COUNT_OF(names) && names[i]; i++)
    library = dlopen(names[i], RTLD_NOW | RTLD_NOLOAD);
  return library;
}

static bool open_found(const char *path, void *library) {
  return (*(void **)library = dlopen(path, RTLD_NOW));
}

static bool load_tracing(const char *fallback_path, struct error *error) {
  void *library = find_loaded();
  const char *chosen = getenv(ENV_CUPTI);
  if (!chosen || !*chosen) chosen = fallback_path;
  // NOLINTNEXTLINE(clang-analyzer-optin.taint.GenericTaint): the user chooses this library.
  if (!library && chosen && *chosen) library = dlopen(chosen, RTLD_NOW);
  if (!library)
    find_cupti_each(program_invocation_name, loader_driver_version(), open_found, &library);
  return library ? adopt(library, error) : find_cupti_report_none(loader_driver_version(), error);
}

// Other threads may be calling the tracing functions, so those are bound only once.
bool loader_load_cupti(enum cupti_use use, const char *fallback_path, struct error *error) {
  const struct symbol counters[] = {PM_SAMPLING_FUNCTIONS(CUPTI_SYMBOL)};
  const struct symbol replays[] = {REPLAY_FUNCTIONS(CUPTI_SYMBOL)};
  if (!cupti_library && !load_tracing(fallback_path, error)) return false;
  if (use >= FOR_PC_SAMPLING) open_companion();
  if ((use < FOR_PM_SAMPLING || !bind_symbols(cupti_library, counters, COUNT_OF(counters))) &&
      (use < FOR_REPLAYS || !bind_symbols(cupti_library, replays, COUNT_OF(replays))))
    return true;
  return FAIL(error,
              "it needs CUPTI 12.6 Update 2 or later in the program itself, which has 12.%d; build "
              "the program, or install its framework, for a later CUDA",
              loader_cupti_minor(cupti_in_use.version));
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

bool loader_check_result(CUptiResult result, const char *call, struct error *error) {
  if (result == CUPTI_SUCCESS) return true;
  const char *name = nullptr;
  if (*remedy(result)) cupti_in_use.denied = true;
  cupti.cuptiGetResultString(result, &name);
  return FAIL(error, "%s failed with %s%s", call, name ?: "an unknown error", remedy(result));
}

bool loader_uuid(CUdevice device, char text[UUID_TEXT_SIZE]) {
  CUuuid uuid;
  if (driver.cuDeviceGetUuid(&uuid, device) != CUDA_SUCCESS) return false;
  char *at = stpcpy(text, "GPU");
  for (int i = 0; i < 16; i++)
    at += snprintf(at, 4, i == 0 || (i >= 4 && i <= 10 && i % 2 == 0) ? "-%02x" : "%02x",
                   (unsigned char)uuid.bytes[i]);
  return true;
}
