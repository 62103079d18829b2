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

static const struct driver_api_rule *rules[MAX_CALLBACK_ID];
static _Atomic int64_t names[MAX_CALLBACK_ID]; // one more than each call's name's id, once sent

static bool sampling, deep, watches_overlap;
static atomic_bool finished, several_contexts;

static _Thread_local struct {
  int depth; // only the outermost call counts, which leaves out the library's own
  int launched_on;
  int64_t start_ns, epoch;
  bool holds_launch, after_sync;
} thread;

// The parameters of plain and extended launches name these members alike.
#define LAUNCH_KEY(function, launch_config)                                                        \
  hash_step(hash_step(hash_step(hash_step(0, (uintptr_t)(function)),                               \
                                (uint64_t)(launch_config)->gridDimX << 32 |                        \
                                    (launch_config)->sharedMemBytes),                              \
                      (uint64_t)(launch_config)->gridDimY << 32 | (launch_config)->gridDimZ),      \
            (uint64_t)(launch_config)->blockDimX << 32 | (launch_config)->blockDimY << 16 |        \
                (launch_config)->blockDimZ)

static uint64_t launch_key(enum call_effect effect, const void *parameters) {
  const cuLaunchCooperativeKernel_params *plain = parameters;
  const cuLaunchKernelEx_params *extended = parameters;
  const cuGraphLaunch_params *graph = parameters;
  if (effect == EFFECT_LAUNCH) return LAUNCH_KEY(plain->f, plain);
  if (effect == EFFECT_LAUNCH_GRAPH) return hash_step(0, (uintptr_t)graph->hGraph);
  return extended->config ? LAUNCH_KEY(extended->f, extended->config) : 0;
}

static bool is_launch(enum call_effect effect) {
  return effect == EFFECT_LAUNCH || effect == EFFECT_LAUNCH_EX || effect == EFFECT_LAUNCH_GRAPH;
}

static void before_launch(enum call_effect effect, const CUpti_CallbackData *call, int64_t now_ns) {
  CUdevice ordinal;
  if (driver.cuCtxGetDevice(&ordinal) != CUDA_SUCCESS || (unsigned)ordinal >= MAX_DEVICES) return;
  thread.launched_on = ordinal;
  if (!sampling || !call->context) return;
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
  thread.holds_launch = launch_hold_begin(&launch);
}

static bool is_in_default_stream(enum call_effect effect, const CUpti_CallbackData *call) {
  const cuLaunchCooperativeKernel_params *plain = call->functionParams;
  const cuLaunchKernelEx_params *extended = call->functionParams;
  if (effect != EFFECT_LAUNCH && !(effect == EFFECT_LAUNCH_EX && extended->config)) return false;
  CUstream stream = effect == EFFECT_LAUNCH ? plain->hStream : extended->config->hStream;
  return stream == CU_STREAM_LEGACY || (!stream && !strstr(call->functionName, "_ptsz"));
}

static void watch_for_overlap(const struct driver_api_rule *rule, const CUpti_CallbackData *call) {
  bool may_overlap = rule->effect == EFFECT_CREATE_STREAM || several_contexts ||
                     (rule->role == CALL_LAUNCH && !is_in_default_stream(rule->effect, call));
  if (may_overlap && pc_sampling_expect_overlap()) launch_hold_end_pc_slots();
}

static void count_contexts(const CUpti_CallbackData *call) {
  static _Atomic(CUcontext) latest;
  CUcontext before = call->context ? atomic_exchange(&latest, call->context) : NULL;
  if (before && before != call->context) several_contexts = true;
}

static void before_other_call(const struct driver_api_rule *rule, const CUpti_CallbackData *call,
                              int64_t now_ns) {
  const cuDevicePrimaryCtxRetain_params *retain = call->functionParams;
  const cuGreenCtxCreate_params *green = call->functionParams;
  if (rule->effect == EFFECT_RETAIN_CONTEXT && sampling && capture_window_is_open()) {
    connection_put(MESSAGE_NEW_CONTEXT, &(struct new_context_message){retain->dev}, NULL);
    connection_flush(0);
  } else if (rule->effect == EFFECT_SPLIT_DEVICE) {
    connection_put(MESSAGE_PARTITION, &(struct partition_message){green->dev, PARTITION_GREEN},
                   NULL);
  } else if (rule->effect == EFFECT_START_PROFILE || rule->effect == EFFECT_STOP_PROFILE) {
    bool was_open = capture_window_is_open();
    capture_window_profiler_call(rule->effect == EFFECT_START_PROFILE, now_ns);
    capture_window_update(now_ns, call->correlationId);
    // A graph's times must be read before an untraced launch overwrites them.
    if (was_open && !capture_window_is_open() && !quiesce_capturing()) activity_flush(false);
    launch_hold_poll();
  } else if (rule->role == CALL_SYNC && !finished) {
    torch_profiler_check();
  } else if (rule->managed && !finished) {
    if (deep) replay_safety_starting_helpers(true);
    activity_watch_faults();
    connection_pause(PAUSE_SETUP, now_ns, record_clock_ns());
  }
}

static void on_enter(const struct driver_api_rule *rule, const CUpti_CallbackData *call) {
  if (rule->role == CALL_LAUNCH || rule->role == CALL_COPY) quiesce_wait_for_exit();
  devices_describe();
  int64_t now_ns = record_clock_ns();
  thread.launched_on = UNKNOWN;
  capture_window_update(now_ns, call->correlationId);
  if (deep || watches_overlap) count_contexts(call);
  if (watches_overlap) watch_for_overlap(rule, call);
  if (deep) replay_safety_observe(rule->effect, call->functionParams);
  if (is_launch(rule->effect))
    before_launch(rule->effect, call, now_ns);
  else
    before_other_call(rule, call, now_ns);
  if (deep && (rule->role == CALL_CONTEXT || thread.holds_launch))
    replay_safety_starting_helpers(true);
  // A sync adds no work, and may last as long as the kernels that it waits for.
  if (rule->role != CALL_SYNC && !thread.holds_launch) quiesce_enter_call();
  thread.epoch = capture_window_epoch();
  thread.start_ns = thread.epoch & 1 ? record_clock_ns() : now_ns;
}

static void record(CUpti_CallbackId id, const CUpti_CallbackData *call, int64_t end_ns) {
  if (!names[id]) names[id] = connection_name(call->functionName) + 1;
  const cuGraphLaunch_params *graph = call->functionParams;
  struct call_message message = {
      thread.launched_on,
      rules[id]->effect == EFFECT_LAUNCH_GRAPH && graphs_may_leave_no_record(graph->hGraph),
      {thread.start_ns, end_ns, .thread = connection_thread(), .correlation = call->correlationId,
       .name = names[id] - 1, .role = rules[id]->role}};
  if (message.call.name != UNKNOWN) connection_put(MESSAGE_CALL, &message, NULL);
}

static void note_late_launch(void) {
  static atomic_flag said = ATOMIC_FLAG_INIT;
  if (atomic_flag_test_and_set(&said)) return;
  connection_note(NOTE_LOST, "Kernels launched while the program was exiting were not recorded.");
  connection_flush(0);
}

// A launch is answered for only if it lies wholly in a window.
static void account_for(CUpti_CallbackId id, const CUpti_CallbackData *call, int64_t end_ns) {
  bool traced = thread.epoch & 1, launched = thread.launched_on != UNKNOWN;
  if (!traced && launched) capture_window_count_launch();
  if (!traced && rules[id]->role == CALL_SYNC) capture_window_count_sync(record_clock_ns());
  if (!traced) return;
  if (finished && launched) note_late_launch();
  if (finished || thread.epoch != capture_window_epoch()) thread.launched_on = UNKNOWN;
  if (!rules[id]->frequent || end_ns - thread.start_ns >= SLOW_CALL) record(id, call, end_ns);
}

static void follow_graphs(enum call_effect effect, const void *parameters) {
  const cuGraphInstantiateWithFlags_params *made = parameters;
  const cuGraphNodeSetEnabled_params *switched = parameters;
  if (effect == EFFECT_INSTANTIATE_GRAPH) graphs_instantiated(*made->phGraphExec, made->hGraph);
  if (effect == EFFECT_SWITCH_NODE) graphs_node_switched(switched->hGraphExec);
  if (effect == EFFECT_BEGIN_CAPTURE) quiesce_count_capture(1);
}

static void on_exit_call(CUpti_CallbackId id, const CUpti_CallbackData *call) {
  const struct driver_api_rule *rule = rules[id];
  int64_t end_ns = thread.epoch & 1 ? record_clock_ns() : UNKNOWN;
  CUresult result = *(const CUresult *)call->functionReturnValue;
  // While any stream is being captured, a launch may have gone into a graph and not to the GPU.
  if (result != CUDA_SUCCESS || quiesce_capturing()) thread.launched_on = UNKNOWN;

  if (result == CUDA_SUCCESS) follow_graphs(rule->effect, call->functionParams);
  if (rule->effect == EFFECT_END_CAPTURE &&
      (result == CUDA_SUCCESS || result == CUDA_ERROR_STREAM_CAPTURE_INVALIDATED ||
       result == CUDA_ERROR_STREAM_CAPTURE_UNJOINED))
    quiesce_count_capture(-1);
  if (thread.holds_launch)
    launch_hold_release(result == CUDA_SUCCESS);
  else if (rule->role != CALL_SYNC)
    quiesce_leave_call();
  thread.holds_launch = false;
  if (deep) replay_safety_starting_helpers(false);
  if (rule->role == CALL_SYNC || rule->role == CALL_LAUNCH)
    thread.after_sync = rule->role == CALL_SYNC;
  account_for(id, call, end_ns);
}

static void on_resource(CUpti_CallbackId id, const CUpti_ResourceData *resource) {
  if (id == CUPTI_CBID_RESOURCE_CU_INIT_FINISHED) replay_safety_starting_helpers(false);
  if (id == CUPTI_CBID_RESOURCE_CONTEXT_DESTROY_STARTING)
    launch_hold_forget_context(resource->context);
  // Samples can be tied to their function only while its module is loaded.
  if (id == CUPTI_CBID_RESOURCE_MODULE_UNLOAD_STARTING)
    for (int ordinal = 0; ordinal < MAX_DEVICES; ordinal++)
      if (pc_sampling_context(ordinal) && pc_sampling_context(ordinal) == resource->context)
        pc_sampling_collect(ordinal);
}

static void CUPTIAPI on_callback(void *unused, CUpti_CallbackDomain domain, CUpti_CallbackId id,
                                 const void *data) {
  (void)unused;
  if (connection_is_inherited()) return;
  int saved_errno = errno;
  const CUpti_CallbackData *call = data;
  if (domain == CUPTI_CB_DOMAIN_RESOURCE) {
    on_resource(id, data);
  } else if (domain == CUPTI_CB_DOMAIN_STATE) {
    connection_note(NOTE_LOST, "CUPTI gave up, and traced nothing more: %s",
                    ((const CUpti_StateData *)data)->notification.message
                        ?: "it does not say why.");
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

bool driver_callbacks_start(const char *mode, struct error *error) {
  sampling = strcmp(mode, MODE_TIMELINE_ONLY) != 0;
  deep = !strcmp(mode, MODE_DEEP);
  watches_overlap = sampling && pc_sampling_needs_serial_tracing();
  return subscription_start(on_callback, rules, error);
}

void driver_callbacks_finish(void) { finished = true; }
void driver_callbacks_ignore_thread(void) { thread.depth++; }
bool driver_callbacks_in_call(void) { return thread.depth; }
