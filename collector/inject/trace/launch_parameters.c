// Brings plain launches into the form of extended ones.
#include "collector/inject/trace/launch_parameters.h"

#include "schema/launch_class.h"

static CUlaunchConfig config_of(enum call_effect effect, const void *parameters) {
  const cuLaunchCooperativeKernel_params *plain = parameters;
  const cuLaunchKernelEx_params *extended = parameters;
  if (effect == EFFECT_LAUNCH_EX) return extended->config ? *extended->config : (CUlaunchConfig){};
  return (CUlaunchConfig){plain->gridDimX,       plain->gridDimY,  plain->gridDimZ,
                          plain->blockDimX,      plain->blockDimY, plain->blockDimZ,
                          plain->sharedMemBytes, plain->hStream};
}

static uint64_t with_grid(uint64_t key, uint64_t x, uint64_t y, uint64_t z) {
  return hash_step(hash_step(key, x), y << 32 | z);
}

struct launch_parameters launch_parameters_read(enum call_effect effect, const void *parameters) {
  const cuLaunchCooperativeKernel_params *plain = parameters;
  const cuLaunchKernelEx_params *extended = parameters;
  const cuGraphLaunch_params *graph = parameters;
  if (effect == EFFECT_LAUNCH_GRAPH) {
    uint64_t key = hash_step(0, (uintptr_t)graph->hGraph);
    return (struct launch_parameters){nullptr, graph->hStream, key, key};
  }
  CUlaunchConfig config = config_of(effect, parameters);
  CUfunction function = effect == EFFECT_LAUNCH ? plain->f : extended->f;
  uint64_t key = hash_step(hash_step(0, (uintptr_t)function), config.sharedMemBytes);
  key =
      hash_step(key, (uint64_t)config.blockDimX << 32 | config.blockDimY << 16 | config.blockDimZ);
  return (struct launch_parameters){
      function, config.hStream, with_grid(key, config.gridDimX, config.gridDimY, config.gridDimZ),
      with_grid(key, grid_class(config.gridDimX), grid_class(config.gridDimY),
                grid_class(config.gridDimZ))};
}
