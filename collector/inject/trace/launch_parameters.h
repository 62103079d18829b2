// Reads the parameters of the driver's launch calls.
#ifndef COLLECTOR_INJECT_TRACE_LAUNCH_PARAMETERS_H
#define COLLECTOR_INJECT_TRACE_LAUNCH_PARAMETERS_H

#include "collector/cuda/loader.h"
#include "collector/inject/trace/driver_api_table.h"

static inline bool is_launch(enum call_effect effect) {
  return effect == EFFECT_LAUNCH || effect == EFFECT_LAUNCH_EX || effect == EFFECT_LAUNCH_GRAPH;
}

struct launch_parameters {
  uint64_t key; // a hash of the function and its launch config, or of the graph
  CUstream stream;
};

// The call must be a launch. Unless `exact` is set, grids of about the same size give the same key.
struct launch_parameters launch_parameters_read(enum call_effect effect, const void *parameters,
                                                bool exact);

#endif
