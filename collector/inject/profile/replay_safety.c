// Pinned and managed memory is safe while the launching thread is the program's only thread. Frees
// are not tracked, which errs on the safe side.
#include "collector/inject/profile/replay_safety.h"

#include "collector/cuda/driver_threads.h"
#include "schema/base/array.h"

#include <dirent.h>
#include <dlfcn.h>
#include <execinfo.h>
#include <stdio.h>
#include <string.h>
#include <sys/prctl.h>
#include <unistd.h>

// A new thread inherits its creator's name, so a creator that is briefly renamed marks its threads.
#define HELPER_NAME "gpucollect-help"
enum { NAME_BYTES = 16, SCALAR_BYTES = 16, DEEPEST_CALLER = 32 };

static thread_local bool just_allocated_scalar;

// cuDNN pins a little memory for each handle, and runs no thread that could write to it.
static bool called_by_cudnn(void) {
  void *frames[DEEPEST_CALLER];
  Dl_info where;
  for (int i = backtrace(frames, DEEPEST_CALLER); i--;)
    if (dladdr(frames[i], &where) && strstr(where.dli_fname, "/libcudnn")) return true;
  return false;
}

// The parameters of cuMemGetMemPool and cuMemGetDefaultMemPool, which headers before CUDA 13 lack.
struct find_pool_params {
  CUmemoryPool *pool;
  const CUmemLocation *location;
  CUmemAllocationType type;
};

// A pool whose type is not "pinned" holds managed memory.
static bool is_off_device(CUmemLocation location, CUmemAllocationType type) {
  return location.type != CU_MEM_LOCATION_TYPE_DEVICE || type != CU_MEM_ALLOCATION_TYPE_PINNED;
}

static bool makes_host_pool(enum call_effect effect, const void *parameters) {
  const cuMemCreate_params *memory = parameters;
  const cuMemPoolCreate_params *pool = parameters;
  const struct find_pool_params *found = parameters;
  if (effect == EFFECT_CREATE_MEMORY)
    return memory->prop && is_off_device(memory->prop->location, memory->prop->type);
  if (effect == EFFECT_CREATE_POOL)
    return pool->poolProps && is_off_device(pool->poolProps->location, pool->poolProps->allocType);
  return effect == EFFECT_FIND_POOL && found->location &&
         is_off_device(*found->location, found->type);
}

void replay_safety_observe(struct replay_safety *safety, enum call_effect effect,
                           const void *parameters) {
  if (makes_host_pool(effect, parameters)) safety->has_host_pool = true;
  // A tiny allocation followed by a copy to the host, as in PyTorch's item(), only ever receives
  // copies, so it is no hazard.
  if (just_allocated_scalar && effect == EFFECT_COPY_TO_HOST) safety->host_allocations--;
  just_allocated_scalar = false;
  if (effect == EFFECT_SHARE_MEMORY) safety->shared = true;
  if (effect == EFFECT_FIND_MANAGED) safety->host_allocations++;
  if (effect == EFFECT_REGISTER_HOST) safety->registered = true;
  if (effect != EFFECT_ALLOCATE_HOST || called_by_cudnn()) return;
  const cuMemAllocHost_v2_params *allocation = parameters;
  safety->host_allocations++;
  just_allocated_scalar = allocation->bytesize <= SCALAR_BYTES;
}

static bool is_helper(const char *thread) {
  char path[sizeof "/proc/self/task//comm" + NAME_MAX], name[NAME_BYTES];
  snprintf(path, sizeof path, "/proc/self/task/%s/comm", thread);
  FILE *file = fopen(path, "re");
  bool helper = file && fscanf(file, "%15[^\n]", name) == 1 &&
                (!strcmp(name, HELPER_NAME) || is_driver_thread(name));
  if (file) fclose(file);
  return helper;
}

static bool has_other_threads(void) {
  char own[NAME_BYTES];
  snprintf(own, sizeof own, "%d", gettid());
  DIR *threads = opendir("/proc/self/task");
  if (!threads) return true;
  bool found = false;
  for (struct dirent *entry; !found && (entry = readdir(threads));)
    found = entry->d_name[0] != '.' && strcmp(entry->d_name, own) != 0 && !is_helper(entry->d_name);
  closedir(threads);
  return found;
}

// With HMM, or on Grace, a kernel can use any pointer of the process without a call that we see.
static bool reaches_system_memory(CUdevice device) {
  int reaches = 1;
  driver.cuDeviceGetAttribute(&reaches, CU_DEVICE_ATTRIBUTE_PAGEABLE_MEMORY_ACCESS, device);
  return reaches;
}

// Registered memory is a hazard even with one thread, since other processes may have it mapped.
int64_t replay_safety_hazards(struct replay_safety *safety, CUdevice device) {
  return (safety->shared ? HAZARD_PEER_WRITERS : 0) |
         (safety->registered || (safety->host_allocations && has_other_threads())
              ? HAZARD_HOST_WRITERS
              : 0) |
         (safety->has_host_pool || reaches_system_memory(device) ? HAZARD_UNWATCHED_MEMORY : 0);
}

void replay_safety_starting_helpers(bool starting) {
  static thread_local char own_name[NAME_BYTES];
  static thread_local bool renamed;
  if (starting == renamed) return;
  renamed = starting;
  if (starting) prctl(PR_GET_NAME, own_name);
  prctl(PR_SET_NAME, starting ? HELPER_NAME : own_name);
}
