// The tables of labels. Every `name` is part of the JSON and SQL formats, and must not change.
#include "reports/labels.h"

const struct label budget_labels[BUDGET_COUNT] = {
    [BUDGET_UNKNOWN] = {"unknown", "has no verdict"},
    [BUDGET_COMPUTE] = {"compute", "is limited by arithmetic"},
    [BUDGET_BANDWIDTH] = {"bandwidth", "is limited by memory bandwidth"},
    [BUDGET_LATENCY] = {"latency", "is limited by waiting (latency)"},
    [BUDGET_UNDERFILLED] = {"underfilled", "leaves much of the GPU idle (underfilled)"},
    [BUDGET_COMMUNICATION] = {"communication", "is communication"},
};

const char *const budget_meanings[BUDGET_COUNT] = {
    [BUDGET_COMPUTE] = "arithmetic is near its peak",
    [BUDGET_BANDWIDTH] = "memory traffic is near its peak",
    [BUDGET_LATENCY] = "no peak is near, and its threads mostly wait",
    [BUDGET_UNDERFILLED] = "much of the GPU has no work",
    [BUDGET_COMMUNICATION] = "it exchanges data with other GPUs",
};

const struct label waste_labels[WASTE_COUNT] = {
    [WASTE_NONE] = {"none"},
    [WASTE_UNCOALESCED] = {"uncoalesced", "uncoalesced"},
    [WASTE_BANK_CONFLICTS] = {"bank_conflicts", "bank conflicts"},
};

const struct label limiter_labels[LIMITER_COUNT] = {
    [LIMITER_WARPS] = {"warps", "warp slots"},
    [LIMITER_REGISTERS] = {"registers", "registers"},
    [LIMITER_SHARED_MEMORY] = {"shared_memory", "shared memory"},
    [LIMITER_BLOCKS] = {"blocks", "block slots"},
    [LIMITER_CLUSTERS] = {"clusters", "cluster size"},
};

const struct label part_labels[PART_COUNT] = {
    [PART_KERNELS] = {"kernels", "Kernels computing"},
    [PART_COMMUNICATION] = {"communication", "Communication alone"},
    [PART_COPIES] = {"copies", "Copies and sets alone"},
    [PART_COLLECTOR] = {"collector", "Paused by the profiler (left out)"},
    [PART_IDLE_LOAD] = {"idle_load", "Idle: loading or compiling"},
    [PART_IDLE_ALLOCATE] = {"idle_allocate", "Idle: allocating or freeing"},
    [PART_IDLE_LAUNCH] = {"idle_launch", "Idle: launching"},
    [PART_IDLE_SYNC] = {"idle_sync", "Idle: in a sync or a blocking copy"},
    [PART_IDLE_HOST] = {"idle_host", "Idle: host working"},
};

const enum part part_order[] = {PART_KERNELS,       PART_COMMUNICATION, PART_COPIES,
                                PART_IDLE_LAUNCH,   PART_IDLE_HOST,     PART_IDLE_SYNC,
                                PART_IDLE_ALLOCATE, PART_IDLE_LOAD,     PART_COLLECTOR};

const struct label interval_labels[INTERVAL_COUNT] = {
    [INTERVAL_PROCESS] = {"process", "Whole run"},
    [INTERVAL_GPU] = {"gpu", "First to last GPU operation"},
    [INTERVAL_START_UP] = {"start_up", "Start-up"},
    [INTERVAL_STEADY] = {"steady_state", "Steady state"},
    [INTERVAL_PHASES] = {"all_phases", "All phases"},
    [INTERVAL_ONE_OFF] = {"one_off", "One-off work"},
    [INTERVAL_END] = {"end", "The end"},
};

const struct label direction_labels[COPY_DIRECTION_COUNT] = {
    [COPY_OTHER] = {"other", "other"},
    [COPY_TO_DEVICE] = {"host_to_device", "host to device"},
    [COPY_TO_HOST] = {"device_to_host", "device to host"},
    [COPY_ON_DEVICE] = {"device_to_device", "on the device"},
    [COPY_TO_PEER] = {"peer_to_peer", "between devices"},
    [COPY_SET] = {"set", "set"},
    [COPY_WHOLE_GRAPH] = {"whole_graph", "whole graph"},
};

const struct label family_labels[FAMILY_COUNT] = {
    [FAMILY_OTHER] = {"other", "Other"},
    [FAMILY_PRODUCTS] = {"matrix_products", "Matrix products"},
    [FAMILY_CONVOLUTIONS] = {"convolutions", "Convolutions"},
    [FAMILY_ATTENTION] = {"attention", "Attention"},
    [FAMILY_NORMALISATION] = {"normalisation", "Normalisation"},
    [FAMILY_SOFTMAX] = {"softmax", "Softmax"},
    [FAMILY_ELEMENTWISE] = {"elementwise", "Element-wise"},
    [FAMILY_REDUCTIONS] = {"reductions", "Reductions"},
    [FAMILY_LAYOUT] = {"layout_and_copies", "Layout and copies"},
    [FAMILY_OPTIMIZER] = {"optimizer", "Optimizer"},
    [FAMILY_COMMUNICATION] = {"communication", "Communication"},
};

const char *const framework_names[FRAMEWORK_COUNT] = {
    [FRAMEWORK_PYTORCH] = "pytorch", [FRAMEWORK_JAX] = "jax", [FRAMEWORK_CUPY] = "cupy"};

#define PRECISION_LABEL(constant, name, suffix, words) {#name, words},
const struct label precision_labels[PRECISION_COUNT + 1] = {
    PRECISIONS(PRECISION_LABEL){"tensor", "tensor"}};

const char *const basis_names[BASIS_COUNT] = {[BASIS_ESTIMATED] = "estimated",
                                              [BASIS_MODELLED] = "modelled",
                                              [BASIS_SAMPLED] = "sampled",
                                              [BASIS_EXACT] = "exact"};

const char *const memory_names[MEMORY_KIND_COUNT] = {
    [MEMORY_PAGEABLE] = "pageable",
    [MEMORY_PINNED] = "pinned",
    [MEMORY_DEVICE] = "device",
    [MEMORY_MANAGED] = "managed",
};

const char *const role_names[CALL_ROLE_COUNT] = {
    [CALL_LAUNCH] = "launch",     [CALL_COPY] = "copy", [CALL_SYNC] = "sync",
    [CALL_ALLOCATE] = "allocate", [CALL_LOAD] = "load", [CALL_CONTEXT] = "context",
    [CALL_OTHER] = "other"};

const char *const pause_names[PAUSE_REASON_COUNT] = {[PAUSE_SETUP] = "setup",
                                                     [PAUSE_COUNTERS] = "counters",
                                                     [PAUSE_DRAIN] = "drain",
                                                     [PAUSE_HANDOVER] = "handover",
                                                     [PAUSE_REPLAY] = "replay"};

const char *labels_limiting_resource(const struct verdict *verdict,
                                     const struct stall_mix *stalls) {
  if (verdict->resource && verdict->resource->budget == verdict->budget)
    return verdict->resource->name;
  return verdict->budget == BUDGET_LATENCY && stalls->leading ? stalls->leading->reason : nullptr;
}

const char *labels_roof(const struct operator_model *model) {
  return isnan(model->share_of_roof) ? nullptr
         : is_under_dram_roof(model) ? "dram"
                                     : precision_labels[model->pipe].name;
}

const char *labels_near_tie(const struct verdict *verdict) {
  return verdict->near_tie ? budget_labels[verdict->near_tie].name : nullptr;
}

const char *labels_first_limiter(const struct occupancy *occupancy) {
  return occupancy->limiters ? limiter_labels[__builtin_ctz(occupancy->limiters)].name : nullptr;
}

const char *labels_gap_end(const struct gap_total *gap) {
  static const char *const copies[COPY_DIRECTION_COUNT] = {[COPY_OTHER] = "a copy",
                                                           [COPY_TO_DEVICE] = "a copy to the GPU",
                                                           [COPY_TO_HOST] = "a copy to the host",
                                                           [COPY_ON_DEVICE] = "a copy on the GPU",
                                                           [COPY_TO_PEER] = "a copy to another GPU",
                                                           [COPY_SET] = "a memset",
                                                           [COPY_WHOLE_GRAPH] = "a graph"};
  return gap->function ? gap->function->short_name : copies[gap->direction];
}
