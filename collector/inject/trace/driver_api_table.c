// The table of watched calls. The runtime API is built on the driver API, so this covers both.
#include "collector/inject/trace/driver_api_table.h"

#include "schema/base/array.h"

#include <string.h>

#define RULE(name, kind, ...) {.prefix = (name), .role = CALL_##kind, __VA_ARGS__}

// The first rule that matches is used, so longer prefixes come first.
static const struct driver_api_rule rules[] = {
    RULE("cuLaunchKernelEx", LAUNCH, .effect = EFFECT_LAUNCH_EX),
    RULE("cuLaunchKernel", LAUNCH, .effect = EFFECT_LAUNCH),
    RULE("cuLaunchCooperativeKernelMultiDevice", LAUNCH),
    RULE("cuLaunchCooperativeKernel", LAUNCH, .effect = EFFECT_LAUNCH),
    RULE("cuGraphLaunch", LAUNCH, .effect = EFFECT_LAUNCH_GRAPH),
    RULE("cuLaunchHostFunc", OTHER),
    RULE("cuLaunch", LAUNCH),
    RULE("cuMemcpyDtoH", COPY, .effect = EFFECT_COPY_TO_HOST),
    RULE("cuMemcpy", COPY),
    RULE("cuMemset", COPY),
    RULE("cuMemPrefetch", COPY),
    RULE("cuCtxSynchronize", SYNC),
    RULE("cuStreamSynchronize", SYNC),
    RULE("cuEventSynchronize", SYNC),
    RULE("cuMemAllocHost", ALLOCATE, .effect = EFFECT_ALLOCATE_HOST),
    RULE("cuMemAllocManaged", ALLOCATE, .effect = EFFECT_ALLOCATE_HOST, .managed = true),
    RULE("cuMemAlloc", ALLOCATE),
    RULE("cuMemFree", ALLOCATE),
    RULE("cuMemHostAlloc", ALLOCATE, .effect = EFFECT_ALLOCATE_HOST),
    RULE("cuMemHostRegister", ALLOCATE, .effect = EFFECT_REGISTER_HOST),
    RULE("cuMemHostUnregister", ALLOCATE),
    RULE("cuMemCreate", ALLOCATE, .effect = EFFECT_CREATE_MEMORY),
    RULE("cuMemPoolCreate", OTHER, .effect = EFFECT_CREATE_POOL),
    RULE("cuMemGetDefaultMemPool", OTHER, .effect = EFFECT_FIND_POOL, .frequent = true),
    RULE("cuMemGetMemPool", OTHER, .effect = EFFECT_FIND_POOL, .frequent = true),
    RULE("cuMemRelease", ALLOCATE),
    RULE("cuMemMap", ALLOCATE),
    RULE("cuMemUnmap", ALLOCATE),
    RULE("cuMemSetAccess", ALLOCATE),
    RULE("cuModuleLoad", LOAD),
    RULE("cuModuleUnload", LOAD),
    RULE("cuModuleGetFunction", LOAD),
    RULE("cuLibraryLoad", LOAD),
    RULE("cuLibraryUnload", LOAD),
    RULE("cuLibraryGetKernel", LOAD),
    RULE("cuLibraryGetModule", LOAD),
    RULE("cuLibraryGetManaged", LOAD, .effect = EFFECT_FIND_MANAGED, .managed = true),
    RULE("cuKernelGetFunction", LOAD, .frequent = true),
    RULE("cuFuncLoad", LOAD),
    RULE("cuLinkAdd", LOAD),
    RULE("cuLinkComplete", LOAD),
    RULE("cuGraphInstantiate", LOAD, .effect = EFFECT_INSTANTIATE_GRAPH),
    RULE("cuGraphNodeSetEnabled", OTHER, .effect = EFFECT_SWITCH_NODE, .frequent = true),
    RULE("cuGraphUpload", LOAD),
    RULE("cuDevicePrimaryCtxRetain", CONTEXT, .effect = EFFECT_RETAIN_CONTEXT),
    RULE("cuDevicePrimaryCtxRe", CONTEXT),
    RULE("cuCtxCreate", CONTEXT),
    RULE("cuCtxDestroy", CONTEXT),
    RULE("cuGreenCtxCreate", CONTEXT, .effect = EFFECT_SPLIT_DEVICE),
    RULE("cuStreamCreate", OTHER, .effect = EFFECT_CREATE_STREAM, .frequent = true),
    RULE("cuGreenCtxStreamCreate", OTHER, .effect = EFFECT_CREATE_STREAM, .frequent = true),
    RULE("cuEventCreateFrom", OTHER, .frequent = true),
    RULE("cuEventCreate", OTHER, .effect = EFFECT_CREATE_EVENT, .frequent = true),
    RULE("cuEventElapsedTime", OTHER, .effect = EFFECT_READ_TIMER, .frequent = true),
    RULE("cuProfilerStart", OTHER, .effect = EFFECT_START_PROFILE),
    RULE("cuProfilerStop", OTHER, .effect = EFFECT_STOP_PROFILE),
    RULE("cuStreamBeginCapture", OTHER, .effect = EFFECT_BEGIN_CAPTURE),
    RULE("cuStreamBeginRecapture", OTHER, .effect = EFFECT_BEGIN_CAPTURE),
    RULE("cuStreamEndCapture", OTHER, .effect = EFFECT_END_CAPTURE),
    RULE("cuCtxEnablePeerAccess", OTHER, .effect = EFFECT_SHARE_MEMORY),
    RULE("cuIpcGetMemHandle", OTHER, .effect = EFFECT_SHARE_MEMORY),
    RULE("cuIpcOpenMemHandle", OTHER, .effect = EFFECT_SHARE_MEMORY),
    RULE("cuMemExportToShareableHandle", OTHER, .effect = EFFECT_SHARE_MEMORY),
    RULE("cuMemImportFromShareableHandle", OTHER, .effect = EFFECT_SHARE_MEMORY),
    RULE("cuMemPoolExport", OTHER, .effect = EFFECT_SHARE_MEMORY),
    RULE("cuMemPoolImport", OTHER, .effect = EFFECT_SHARE_MEMORY),
    RULE("cuMemPoolSetAccess", OTHER, .effect = EFFECT_SHARE_MEMORY),
    RULE("cuLogicalEndpointBind", OTHER, .effect = EFFECT_SHARE_MEMORY),
    RULE("cuMulticastBind", OTHER, .effect = EFFECT_SHARE_MEMORY),
    RULE("cuImportExternalMemory", OTHER, .effect = EFFECT_SHARE_MEMORY),
    // These queue work that may wait for a launch which a drain is blocking, so they are blocked
    // too.
    RULE("cuStreamWait", OTHER, .frequent = true),
    RULE("cuStreamBatchMemOp", OTHER, .frequent = true),
    RULE("cuStreamAddCallback", OTHER, .frequent = true),
    RULE("cuWaitExternalSemaphores", OTHER, .frequent = true),
};

const struct driver_api_rule *driver_api_table_find(const char *name) {
  for (size_t i = 0; i < COUNT_OF(rules); i++)
    if (!strncmp(name, rules[i].prefix, strlen(rules[i].prefix))) return &rules[i];
  return nullptr;
}
