// CUPTI's callbacks. They run in the program's threads, on every launch, so they do little.
#include "collector/inject/trace/driver_callbacks.h"

#include "collector/inject/connection.h"
#include "collector/inject/control/launch_hold.h"
#include "collector/inject/control/quiesce.h"
#include "collector/inject/devices.h"
#include "collector/inject/profile/pc_sampling.h"
#include "collector/inject/profile/replay_safety.h"
#include "collector/inject/trace/activity.h"
#include "collector/inject/trace/capture_window.h"
#include "collector/inject/trace/graphs.h"
#include "collector/inject/trace/subscription.h"
#include "collector/inject/trace/torch_profiler.h"
#include "collector/protocol/record_clock.h"
#include "schema/base/hash.h"

#include <errno.h>
#include <stdatomic.h>
#include <string.h>

#define SLOW_CALL (20 * MICROSECOND)

static const struct call_rule *rules[MAX_CALLBACK_ID];
static _Atomic int64_t names[MAX_CALLBACK_ID]; // one more than each call's name's id, once sent

static bool taking_turns, deep, watches_overlap;
static atomic_bool finished, several_contexts;

static _Thread_local struct {
  int depth; // only the outermost call counts, which leaves out the library's own
  int launched_on;
  int64_t start_ns, epoch;
  bool keeps_gate, after_sync;
} thread;

// The parameters of plain and extended launches name these members alike.
#define SHAPE_KEY(function, shape)                                                                 \
  hash_step(hash_step(hash_step(hash_step(0, (uintptr_t)(function)),                               \
                                (uint64_t)(shape)->gridDimX << 32 | (shape)->sharedMemBytes),      \
                      (uint64_t)(shape)->gridDimY << 32 | (shape)->gridDimZ),                      \
            (uint64_t)(shape)->blockDimX << 32 | (shape)->blockDimY << 16 | (shape)->blockDimZ)

static uint64_t launch_key(enum call_effect effect, const void *parameters) {
  const cuLaunchCooperativeKernel_params *plain = parameters;
  const cuLaunchKernelEx_params *extended = parameters;
  const cuGraphLaunch_params *graph = parameters;
  if (effect == EFFECT_LAUNCH) return SHAPE_KEY(plain->f, plain);
  if (effect == EFFECT_LAUNCH_GRAPH) return hash_step(0, (uintptr_t)graph->hGraph);
  return extended->config ? SHAPE_KEY(extended->f, extended->config) : 0;
}

static bool is_launch(enum call_effect effect) {
  return effect == EFFECT_LAUNCH || effect == EFFECT_LAUNCH_EX || effect == EFFECT_LAUNCH_GRAPH;
}

static void before_launch(enum call_effect effect, const CUpti_CallbackData *call, int64_t now_ns) {
  CUdevice ordinal;
  if (driver.cuCtxGetDevice(&ordinal) != CUDA_SUCCESS || (unsigned)ordinal >= MAX_DEVICES) return;
  thread.launched_on = ordinal;
  if (!taking_turns || !call->context) return;
  struct launch launch = {ordinal,
                          call->context,
                          launch_key(effect, call->functionParams),
                          call->correlationId,
                          now_ns,
                          deep,
                          effect == EFFECT_LAUNCH_GRAPH,
                          thread.after_sync,
                          !several_contexts,
                          effect == EFFECT_LAUNCH_GRAPH ? NULL : call->symbolName};
  thread.keeps_gate = hold_before(&launch);
}

static bool is_in_default_stream(enum call_effect effect, const CUpti_CallbackData *call) {
  const cuLaunchCooperativeKernel_params *plain = call->functionParams;
  const cuLaunchKernelEx_params *extended = call->functionParams;
  if (effect != EFFECT_LAUNCH && !(effect == EFFECT_LAUNCH_EX && extended->config)) return false;
  CUstream stream = effect == EFFECT_LAUNCH ? plain->hStream : extended->config->hStream;
  return stream == CU_STREAM_LEGACY || (!stream && !strstr(call->functionName, "_ptsz"));
}

static void watch_for_overlap(const struct call_rule *rule, const CUpti_CallbackData *call) {
  bool may_overlap = rule->effect == EFFECT_CREATE_STREAM || several_contexts ||
                     (rule->role == CALL_LAUNCH && !is_in_default_stream(rule->effect, call));
  if (may_overlap && stalls_expect_overlap()) hold_end_turns();
}

static void count_contexts(const CUpti_CallbackData *call) {
  static _Atomic(CUcontext) latest;
  CUcontext before = call->context ? atomic_exchange(&latest, call->context) : NULL;
  if (before && before != call->context) several_contexts = true;
}

static void heed(const struct call_rule *rule, const CUpti_CallbackData *call, int64_t now_ns) {
  const cuDevicePrimaryCtxRetain_params *retain = call->functionParams;
  const cuGreenCtxCreate_params *green = call->functionParams;
  if (rule->effect == EFFECT_RETAIN_CONTEXT && taking_turns && window_is_open()) {
    link_put(MESSAGE_WARM, &(struct warm_message){retain->dev}, NULL);
    link_flush(0);
  } else if (rule->effect == EFFECT_SPLIT_DEVICE) {
    link_put(MESSAGE_PARTITION, &(struct partition_message){green->dev, PARTITION_GREEN}, NULL);
  } else if (rule->effect == EFFECT_START_PROFILE || rule->effect == EFFECT_STOP_PROFILE) {
    bool was_open = window_is_open();
    window_request(rule->effect == EFFECT_START_PROFILE, now_ns);
    window_update(now_ns, call->correlationId);
    // A graph's times must be read before an untraced launch overwrites them.
    if (was_open && !window_is_open() && !gate_capturing()) activity_flush(false);
    hold_tend();
  } else if (rule->role == CALL_SYNC && !finished) {
    torch_profiler_check();
  } else if (rule->managed && !finished) {
    if (deep) exposure_starting_helpers(true);
    activity_watch_faults();
    link_pause(PAUSE_SETUP, now_ns, clock_record_ns());
  }
}

static void on_enter(const struct call_rule *rule, const CUpti_CallbackData *call) {
  if (rule->role == CALL_LAUNCH || rule->role == CALL_COPY) gate_park();
  devices_describe();
  int64_t now_ns = clock_record_ns();
  thread.launched_on = UNKNOWN;
  window_update(now_ns, call->correlationId);
  if (deep || watches_overlap) count_contexts(call);
  if (watches_overlap) watch_for_overlap(rule, call);
  if (deep) exposure_see(rule->effect, call->functionParams);
  if (is_launch(rule->effect))
    before_launch(rule->effect, call, now_ns);
  else
    heed(rule, call, now_ns);
  if (deep && (rule->role == CALL_CONTEXT || thread.keeps_gate)) exposure_starting_helpers(true);
  // A sync adds no work, and may last as long as the kernels that it waits for.
  if (rule->role != CALL_SYNC && !thread.keeps_gate) gate_enter();
  thread.epoch = window_epoch();
  thread.start_ns = thread.epoch & 1 ? clock_record_ns() : now_ns;
}

static void record(CUpti_CallbackId id, const CUpti_CallbackData *call, int64_t end_ns) {
  if (!names[id]) names[id] = link_name(call->functionName) + 1;
  const cuGraphLaunch_params *graph = call->functionParams;
  struct call_message message = {
      thread.launched_on,
      rules[id]->effect == EFFECT_LAUNCH_GRAPH && graphs_may_leave_no_record(graph->hGraph),
      {thread.start_ns, end_ns, .thread = link_thread(), .correlation = call->correlationId,
       .name = names[id] - 1, .role = rules[id]->role}};
  if (message.call.name != UNKNOWN) link_put(MESSAGE_CALL, &message, NULL);
}

static void note_late_launch(void) {
  static atomic_flag said = ATOMIC_FLAG_INIT;
  if (atomic_flag_test_and_set(&said)) return;
  link_note(NOTE_LOST, "Kernels launched while the program was exiting were not recorded.");
  link_flush(0);
}

// A launch is answered for only if it lies wholly in a window.
static void account_for(CUpti_CallbackId id, const CUpti_CallbackData *call, int64_t end_ns) {
  bool traced = thread.epoch & 1, launched = thread.launched_on != UNKNOWN;
  if (!traced && launched) window_count_launch();
  if (!traced && rules[id]->role == CALL_SYNC) window_count_sync(clock_record_ns());
  if (!traced) return;
  if (finished && launched) note_late_launch();
  if (finished || thread.epoch != window_epoch()) thread.launched_on = UNKNOWN;
  if (!rules[id]->frequent || end_ns - thread.start_ns >= SLOW_CALL) record(id, call, end_ns);
}

static void follow_graphs(enum call_effect effect, const void *parameters) {
  const cuGraphInstantiateWithFlags_params *made = parameters;
  const cuGraphNodeSetEnabled_params *switched = parameters;
  if (effect == EFFECT_INSTANTIATE_GRAPH) graphs_instantiated(*made->phGraphExec, made->hGraph);
  if (effect == EFFECT_SWITCH_NODE) graphs_node_switched(switched->hGraphExec);
  if (effect == EFFECT_BEGIN_CAPTURE) gate_count_capture(1);
}

static void on_exit_call(CUpti_CallbackId id, const CUpti_CallbackData *call) {
  const struct call_rule *rule = rules[id];
  int64_t end_ns = thread.epoch & 1 ? clock_record_ns() : UNKNOWN;
  CUresult result = *(const CUresult *)call->functionReturnValue;
  // While any stream is being captured, a launch may have gone into a graph and not to the GPU.
  if (result != CUDA_SUCCESS || gate_capturing()) thread.launched_on = UNKNOWN;

  if (result == CUDA_SUCCESS) follow_graphs(rule->effect, call->functionParams);
  if (rule->effect == EFFECT_END_CAPTURE &&
      (result == CUDA_SUCCESS || result == CUDA_ERROR_STREAM_CAPTURE_INVALIDATED ||
       result == CUDA_ERROR_STREAM_CAPTURE_UNJOINED))
    gate_count_capture(-1);
  if (thread.keeps_gate)
    hold_release(result == CUDA_SUCCESS);
  else if (rule->role != CALL_SYNC)
    gate_leave();
  thread.keeps_gate = false;
  if (deep) exposure_starting_helpers(false);
  if (rule->role == CALL_SYNC || rule->role == CALL_LAUNCH)
    thread.after_sync = rule->role == CALL_SYNC;
  account_for(id, call, end_ns);
}

static void on_resource(CUpti_CallbackId id, const CUpti_ResourceData *resource) {
  if (id == CUPTI_CBID_RESOURCE_CU_INIT_FINISHED) exposure_starting_helpers(false);
  if (id == CUPTI_CBID_RESOURCE_CONTEXT_DESTROY_STARTING) hold_forget(resource->context);
  // Samples can be tied to their function only while its module is loaded.
  if (id == CUPTI_CBID_RESOURCE_MODULE_UNLOAD_STARTING)
    for (int ordinal = 0; ordinal < MAX_DEVICES; ordinal++)
      if (stalls_context(ordinal) && stalls_context(ordinal) == resource->context)
        stalls_collect(ordinal);
}

static void CUPTIAPI on_callback(void *unused, CUpti_CallbackDomain domain, CUpti_CallbackId id,
                                 const void *data) {
  (void)unused;
  if (link_is_inherited()) return;
  int saved_errno = errno;
  const CUpti_CallbackData *call = data;
  if (domain == CUPTI_CB_DOMAIN_RESOURCE) {
    on_resource(id, data);
  } else if (domain == CUPTI_CB_DOMAIN_STATE) {
    link_note(NOTE_LOST, "CUPTI gave up, and traced nothing more: %s",
              ((const CUpti_StateData *)data)->notification.message ?: "it does not say why.");
  } else if (domain == CUPTI_CB_DOMAIN_DRIVER_API && id < MAX_CALLBACK_ID && rules[id]) {
    if (call->callbackSite == CUPTI_API_ENTER) {
      if (++thread.depth == 1) on_enter(rules[id], call);
    } else if (thread.depth) {
      if (thread.depth == 1) on_exit_call(id, call);
      thread.depth--;
    }
  }
  errno = saved_errno;
}

bool calls_start(const char *mode, struct error *error) {
  taking_turns = strcmp(mode, MODE_TIMELINE_ONLY) != 0;
  deep = !strcmp(mode, MODE_DEEP);
  watches_overlap = taking_turns && stalls_need_serial_tracing();
  return subscription_start(on_callback, rules, error);
}

void calls_finish(void) { finished = true; }
void calls_ignore_thread(void) { thread.depth++; }
bool calls_under_way(void) { return thread.depth; }
