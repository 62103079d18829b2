// Reads the parameters of the driver's launch calls.
#ifndef COLLECTOR_INJECT_TRACE_LAUNCH_PARAMETERS_H
#define COLLECTOR_INJECT_TRACE_LAUNCH_PARAMETERS_H

#include "collector/cuda/loader.h"
#include "collector/inject/trace/driver_api_table.h"

static inline bool is_launch(enum call_effect effect) {
  return effect == EFFECT_LAUNCH || effect == EFFECT_LAUNCH_EX || effect == EFFECT_LAUNCH_GRAPH;
}

struct launch_parameters {
  CUfunction function; // nullptr for a graph
  CUstream stream;
  uint64_t exact_key; // a hash of the function and its launch config, or of the graph
  uint64_t class_key; // the same, except that grids of about the same size give the same hash
};

// The call must be a launch.
struct launch_parameters launch_parameters_read(enum call_effect effect, const void *parameters);

#endif
