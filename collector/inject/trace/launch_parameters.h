// Reads the parameters of the driver's launch calls.
#ifndef COLLECTOR_INJECT_TRACE_LAUNCH_PARAMETERS_H
#define COLLECTOR_INJECT_TRACE_LAUNCH_PARAMETERS_H

#include "collector/cuda/loader.h"
#include "collector/inject/trace/driver_api_table.h"

static inline bool is_launch(enum call_effect effect) {
  return effect == EFFECT_LAUNCH || effect == EFFECT_LAUNCH_EX || effect == EFFECT_LAUNCH_GRAPH;
}

// Returns a hash of the function and its launch config, or of the graph. Unless it is `exact`,
// grids of about the same size give the same hash.
uint64_t launch_parameters_key(enum call_effect effect, const void *parameters, bool exact);
// The call must be a launch.
CUstream launch_parameters_stream(enum call_effect effect, const void *parameters);

#endif
