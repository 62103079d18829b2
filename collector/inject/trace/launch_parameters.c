// Brings plain launches into the form of extended ones.
#include "collector/inject/trace/launch_parameters.h"

#include "schema/launch_class.h"

static CUlaunchConfig config_of(enum call_effect effect, const void *parameters) {
  const cuLaunchCooperativeKernel_params *plain = parameters;
  const cuLaunchKernelEx_params *extended = parameters;
  if (effect == EFFECT_LAUNCH_EX) return extended->config ? *extended->config : (CUlaunchConfig){0};
  return (CUlaunchConfig){plain->gridDimX,       plain->gridDimY,  plain->gridDimZ,
                          plain->blockDimX,      plain->blockDimY, plain->blockDimZ,
                          plain->sharedMemBytes, plain->hStream};
}

struct launch_parameters launch_parameters_read(enum call_effect effect, const void *parameters,
                                                bool exact) {
  const cuLaunchCooperativeKernel_params *plain = parameters;
  const cuLaunchKernelEx_params *extended = parameters;
  const cuGraphLaunch_params *graph = parameters;
  if (effect == EFFECT_LAUNCH_GRAPH)
    return (struct launch_parameters){hash_step(0, (uintptr_t)graph->hGraph), graph->hStream};
  CUlaunchConfig config = config_of(effect, parameters);
  uint64_t grid[] = {config.gridDimX, config.gridDimY, config.gridDimZ};
  for (int axis = 0; axis < 3 && !exact; axis++) grid[axis] = grid_class(grid[axis]);
  uint64_t key = hash_step(0, (uintptr_t)(effect == EFFECT_LAUNCH ? plain->f : extended->f));
  key = hash_step(key, grid[0] << 32 | config.sharedMemBytes);
  key = hash_step(key, grid[1] << 32 | grid[2]);
  key =
      hash_step(key, (uint64_t)config.blockDimX << 32 | config.blockDimY << 16 | config.blockDimZ);
  return (struct launch_parameters){key, config.hStream};
}
