// The driver calls that the library watches, and what each one means to it.
#ifndef COLLECTOR_INJECT_TRACE_DRIVER_API_TABLE_H
#define COLLECTOR_INJECT_TRACE_DRIVER_API_TABLE_H

#include "schema/records.h"

enum call_effect {
  EFFECT_NONE,
  EFFECT_LAUNCH,    // its parameters begin like cuLaunchKernel's
  EFFECT_LAUNCH_EX, // its parameters begin like cuLaunchKernelEx's
  EFFECT_LAUNCH_GRAPH,
  EFFECT_INSTANTIATE_GRAPH, // its parameters begin like cuGraphInstantiateWithFlags's
  EFFECT_SWITCH_NODE,
  EFFECT_CREATE_STREAM,
  EFFECT_BEGIN_CAPTURE,
  EFFECT_END_CAPTURE,
  EFFECT_RETAIN_CONTEXT,
  EFFECT_SHARE_MEMORY,  // with another process, GPU or API
  EFFECT_ALLOCATE_HOST, // its parameters begin like cuMemAllocHost's
  EFFECT_FIND_MANAGED,
  EFFECT_REGISTER_HOST,
  // These three may create or find memory that is on the host.
  EFFECT_CREATE_MEMORY,
  EFFECT_CREATE_POOL,
  EFFECT_FIND_POOL,
  EFFECT_COPY_TO_HOST,
  EFFECT_START_PROFILE,
  EFFECT_STOP_PROFILE,
  EFFECT_SPLIT_DEVICE,
  EFFECT_CREATE_EVENT,
  EFFECT_READ_TIMER,
};

struct driver_api_rule {
  const char *prefix; // a prefix also covers a call's _v2 and per-thread-stream forms
  enum call_role role;
  enum call_effect effect;
  bool frequent; // it is recorded only when it is slow
  bool managed;  // it gives the program managed memory
};

// Returns nullptr for a call that is not watched.
const struct driver_api_rule *driver_api_table_find(const char *name);

#endif
