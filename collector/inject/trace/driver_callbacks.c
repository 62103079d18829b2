// CUPTI's callbacks. They run in the program's threads on every launch, so they must stay cheap.
#include "collector/inject/trace/driver_callbacks.h"

#include "collector/inject/trace/graph_nodes.h"
#include "collector/inject/trace/launch_parameters.h"
#include "collector/protocol/record_clock.h"
#include "schema/base/hash.h"

#include <errno.h>
#include <string.h>

#define SLOW_CALL (20 * MICROSECOND)

static thread_local struct {
  int depth; // only the outermost call counts, which leaves out the library's own calls
  int launched_on;
  int64_t start_ns, epoch;
  int64_t launched_ns; // when its latest launch call returned
  bool holds_launch, after_sync, was_first_launch;
  const struct driver_api_rule *rule; // of the outermost call
  struct launch_parameters launch;    // all zeroes unless that call is a launch
  struct site_key site;
} thread;

// A queue is one thread's launches into one stream.
static void count_queues(struct driver_callbacks *callbacks, CUstream stream) {
  if (callbacks->several_queues) return;
  uint64_t queue = hash_step((uintptr_t)&thread, (uintptr_t)stream) | 1,
           first = callbacks->first_queue;
  if (!first && atomic_compare_exchange_strong(&callbacks->first_queue, &first, queue)) return;
  if (first != queue) callbacks->several_queues = true;
}

static void before_launch(struct driver_callbacks *callbacks, enum call_effect effect,
                          const CUpti_CallbackData *call, int64_t now_ns) {
  CUdevice ordinal;
  if (driver.cuCtxGetDevice(&ordinal) != CUDA_SUCCESS || (unsigned)ordinal >= MAX_DEVICES) return;
  thread.launched_on = ordinal;
  if (!callbacks->sampling || !call->context) return;
  count_queues(callbacks, thread.launch.stream);
  struct launch launch = {ordinal,
                          call->context,
                          callbacks->deep ? thread.launch.exact_key : thread.launch.class_key,
                          call->correlationId,
                          now_ns,
                          callbacks->deep,
                          effect == EFFECT_LAUNCH_GRAPH,
                          thread.after_sync,
                          !callbacks->several_contexts,
                          effect == EFFECT_LAUNCH_GRAPH ? nullptr : call->symbolName,
                          !callbacks->several_queues,
                          callbacks->syncs,
                          thread.was_first_launch ? now_ns - thread.launched_ns : INT64_MAX};
  thread.was_first_launch = false;
  thread.holds_launch = launch_hold_begin(callbacks->hold, &launch, &thread.was_first_launch);
}

static bool is_in_default_stream(enum call_effect effect, const CUpti_CallbackData *call) {
  if (effect != EFFECT_LAUNCH && effect != EFFECT_LAUNCH_EX) return false;
  CUstream stream = thread.launch.stream;
  return stream == CU_STREAM_LEGACY || (!stream && !strstr(call->functionName, "_ptsz"));
}

// With CUPTI before 12.8, PC sampling serializes kernels, so it must stop before any can overlap.
static void watch_for_overlap(struct driver_callbacks *callbacks,
                              const struct driver_api_rule *rule, const CUpti_CallbackData *call) {
  bool may_overlap = rule->effect == EFFECT_CREATE_STREAM || callbacks->several_contexts ||
                     (rule->role == CALL_LAUNCH && !is_in_default_stream(rule->effect, call));
  if (may_overlap && pc_sampling_expect_overlap(callbacks->pc_sampling))
    launch_hold_end_pc_slots(callbacks->hold);
}

static void count_contexts(struct driver_callbacks *callbacks, const CUpti_CallbackData *call) {
  CUcontext before =
      call->context ? atomic_exchange(&callbacks->latest_context, call->context) : nullptr;
  if (before && before != call->context) callbacks->several_contexts = true;
}

static void before_other_call(struct driver_callbacks *callbacks,
                              const struct driver_api_rule *rule, const CUpti_CallbackData *call,
                              int64_t now_ns) {
  const cuDevicePrimaryCtxRetain_params *retain = call->functionParams;
  const cuGreenCtxCreate_params *green = call->functionParams;
  if (rule->effect == EFFECT_RETAIN_CONTEXT && callbacks->sampling &&
      capture_window_is_open(callbacks->window)) {
    connection_put(callbacks->connection, MESSAGE_NEW_CONTEXT,
                   &(struct new_context_message){retain->dev}, nullptr);
    connection_flush(callbacks->connection, 0);
  } else if (rule->effect == EFFECT_SPLIT_DEVICE) {
    callbacks->timers->unsafe = true;
    connection_put(callbacks->connection, MESSAGE_PARTITION,
                   &(struct partition_message){green->dev, PARTITION_GREEN}, nullptr);
  } else if (rule->effect == EFFECT_START_PROFILE || rule->effect == EFFECT_STOP_PROFILE) {
    bool was_open = capture_window_is_open(callbacks->window);
    capture_window_profiler_call(callbacks->window, rule->effect == EFFECT_START_PROFILE, now_ns);
    capture_window_update(callbacks->window, now_ns, call->correlationId);
    // The timestamps of a graph's nodes must be read before an untraced launch overwrites them.
    if (was_open && !capture_window_is_open(callbacks->window) &&
        !quiesce_capturing(callbacks->quiesce))
      activity_flush(callbacks->activity, false);
    launch_hold_poll(callbacks->hold);
  } else if (rule->role == CALL_SYNC && !callbacks->finished) {
    torch_profiler_check(callbacks->torch_profiler);
  } else if (rule->managed && !callbacks->finished) {
    if (callbacks->deep) replay_safety_starting_helpers(true);
    activity_watch_faults(callbacks->activity);
    connection_pause(callbacks->connection, PAUSE_SETUP, now_ns, record_clock_ns());
  }
}

// Graphs keep the sites of their capture, so those are found even while nothing is traced.
static struct site_key find_site(struct driver_callbacks *callbacks,
                                 const struct driver_api_rule *rule,
                                 const CUpti_CallbackData *call) {
  if (rule->effect == EFFECT_BEGIN_CAPTURE) sites_begin_capture(callbacks->sites);
  if (rule->role > CALL_LOAD || rule->frequent) return (struct site_key){};
  bool capturing = quiesce_capturing(callbacks->quiesce);
  if (capturing || capture_window_is_open(callbacks->window))
    return sites_enter_call(
        callbacks->sites,
        &(struct site_call){rule->role, capturing, thread.launch.function, thread.launch.exact_key,
                            thread.launch.function ? call->symbolName : nullptr});
  if (rule->role == CALL_LAUNCH) sites_skip_launch(callbacks->sites);
  return (struct site_key){};
}

static void on_enter(struct driver_callbacks *callbacks, const struct driver_api_rule *rule,
                     const CUpti_CallbackData *call) {
  if (rule->role == CALL_LAUNCH || rule->role == CALL_COPY)
    quiesce_wait_for_exit(callbacks->quiesce);
  devices_describe(callbacks->devices);
  int64_t now_ns = record_clock_ns();
  thread.launched_on = UNKNOWN;
  thread.rule = rule;
  thread.launch = is_launch(rule->effect)
                      ? launch_parameters_read(rule->effect, call->functionParams)
                      : (struct launch_parameters){};
  capture_window_update(callbacks->window, now_ns, call->correlationId);
  thread.site = find_site(callbacks, rule, call);
  if (callbacks->deep || callbacks->watches_overlap) count_contexts(callbacks, call);
  if (callbacks->watches_overlap) watch_for_overlap(callbacks, rule, call);
  if (callbacks->deep) replay_safety_observe(callbacks->safety, rule->effect, call->functionParams);
  if (is_launch(rule->effect))
    before_launch(callbacks, rule->effect, call, now_ns);
  else
    before_other_call(callbacks, rule, call, now_ns);
  if (callbacks->deep && (rule->role == CALL_CONTEXT || thread.holds_launch))
    replay_safety_starting_helpers(true);
  // A sync is not counted as in flight: it adds no work, and lasts as long as the queued kernels.
  if (rule->role != CALL_SYNC && !thread.holds_launch) quiesce_enter_call(callbacks->quiesce);
  thread.epoch = capture_window_epoch(callbacks->window);
  thread.start_ns = thread.epoch & 1 ? record_clock_ns() : now_ns;
}

static void record(struct driver_callbacks *callbacks, CUpti_CallbackId id,
                   const CUpti_CallbackData *call, int64_t end_ns) {
  if (!callbacks->names[id])
    callbacks->names[id] = connection_name(callbacks->connection, call->functionName) + 1;
  const cuGraphLaunch_params *graph = call->functionParams;
  struct call_message message = {
      thread.launched_on,
      callbacks->rules[id]->effect == EFFECT_LAUNCH_GRAPH &&
          graphs_may_leave_no_record(callbacks->graphs, graph->hGraph),
      {thread.start_ns, end_ns, .thread = connection_thread(), .correlation = call->correlationId,
       .name = callbacks->names[id] - 1, .role = callbacks->rules[id]->role},
      thread.site};
  if (message.call.name != UNKNOWN)
    connection_put(callbacks->connection, MESSAGE_CALL, &message, nullptr);
}

static void note_late_launch(struct driver_callbacks *callbacks) {
  if (atomic_flag_test_and_set(&callbacks->noted_late_launch)) return;
  connection_note(callbacks->connection, NOTE_LOST,
                  "Kernels launched while the program was exiting were not recorded.");
  connection_flush(callbacks->connection, 0);
}

// A launch is expected to leave a record only if the whole call lies in one capture window.
static void account_for(struct driver_callbacks *callbacks, CUpti_CallbackId id,
                        const CUpti_CallbackData *call, int64_t end_ns) {
  bool traced = thread.epoch & 1, launched = thread.launched_on != UNKNOWN;
  if (!traced && launched) capture_window_count_launch(callbacks->window);
  if (!traced && callbacks->rules[id]->role == CALL_SYNC)
    capture_window_count_sync(callbacks->window, record_clock_ns());
  if (!traced) return;
  if (callbacks->finished && launched) note_late_launch(callbacks);
  if (callbacks->finished || thread.epoch != capture_window_epoch(callbacks->window))
    thread.launched_on = UNKNOWN;
  if (!callbacks->rules[id]->frequent || end_ns - thread.start_ns >= SLOW_CALL)
    record(callbacks, id, call, end_ns);
}

static void follow_graphs(struct driver_callbacks *callbacks, enum call_effect effect,
                          const void *parameters) {
  const cuGraphInstantiateWithFlags_params *made = parameters;
  const cuGraphNodeSetEnabled_params *switched = parameters;
  if (effect == EFFECT_INSTANTIATE_GRAPH)
    graphs_instantiated(callbacks->graphs, *made->phGraphExec, made->hGraph);
  if (effect == EFFECT_SWITCH_NODE) graphs_node_switched(callbacks->graphs, switched->hGraphExec);
  if (effect == EFFECT_BEGIN_CAPTURE) quiesce_count_capture(callbacks->quiesce, 1);
}

static void follow_timers(struct driver_callbacks *callbacks, enum call_effect effect,
                          const void *parameters) {
  const cuEventCreate_params *created = parameters;
  const cuEventElapsedTime_params *reading = parameters;
  if (effect == EFFECT_CREATE_EVENT && !(created->Flags & CU_EVENT_DISABLE_TIMING))
    callbacks->timers->in_use = true;
  if (effect == EFFECT_READ_TIMER)
    event_timers_correct(callbacks->timers, reading->hStart, reading->pMilliseconds);
}

static void on_exit_call(struct driver_callbacks *callbacks, CUpti_CallbackId id,
                         const CUpti_CallbackData *call) {
  const struct driver_api_rule *rule = callbacks->rules[id];
  int64_t end_ns = thread.epoch & 1 ? record_clock_ns() : UNKNOWN;
  CUresult result = *(const CUresult *)call->functionReturnValue;
  // While any stream is being captured, a launch may have gone into a graph and not to the GPU.
  if (result != CUDA_SUCCESS || quiesce_capturing(callbacks->quiesce)) thread.launched_on = UNKNOWN;

  if (result == CUDA_SUCCESS) {
    follow_graphs(callbacks, rule->effect, call->functionParams);
    follow_timers(callbacks, rule->effect, call->functionParams);
  }
  if (rule->effect == EFFECT_INSTANTIATE_GRAPH)
    graph_nodes_instantiated(callbacks->connection, result == CUDA_SUCCESS);
  if (rule->role == CALL_SYNC || rule->effect == EFFECT_COPY_TO_HOST) callbacks->syncs++;
  if (rule->effect == EFFECT_END_CAPTURE &&
      (result == CUDA_SUCCESS || result == CUDA_ERROR_STREAM_CAPTURE_INVALIDATED ||
       result == CUDA_ERROR_STREAM_CAPTURE_UNJOINED))
    quiesce_count_capture(callbacks->quiesce, -1);
  if (thread.holds_launch)
    launch_hold_release(callbacks->hold, result == CUDA_SUCCESS);
  else if (rule->role != CALL_SYNC)
    quiesce_leave_call(callbacks->quiesce);
  thread.holds_launch = false;
  if (callbacks->deep) replay_safety_starting_helpers(false);
  if (rule->role == CALL_LAUNCH) thread.launched_ns = end_ns;
  if (rule->role == CALL_SYNC || rule->role == CALL_LAUNCH)
    thread.after_sync = rule->role == CALL_SYNC;
  sites_leave_call(callbacks->sites, end_ns);
  account_for(callbacks, id, call, end_ns);
}

// A captured node has the site of the call that is being captured, and one that the program adds by
// hand has the site at which it does so.
static void on_graph_node(struct driver_callbacks *callbacks, bool is_clone,
                          const CUpti_GraphData *graph) {
  const struct driver_api_rule *rule = thread.depth ? thread.rule : nullptr;
  if (!callbacks->sites->enabled) return;
  if (is_clone) {
    graph_nodes_cloned(callbacks->connection, graph,
                       rule && rule->effect == EFFECT_INSTANTIATE_GRAPH);
  } else if (!thread.depth) {
    graph_nodes_created(callbacks->connection, graph,
                        sites_enter_call(callbacks->sites, &(struct site_call){CALL_LAUNCH}));
    sites_leave_call(callbacks->sites, record_clock_ns());
  } else if (rule && rule->role <= CALL_COPY) {
    graph_nodes_created(callbacks->connection, graph, thread.site);
  }
}

static void on_resource(struct driver_callbacks *callbacks, CUpti_CallbackId id,
                        const CUpti_ResourceData *resource) {
  if (id == CUPTI_CBID_RESOURCE_GRAPHNODE_CREATED || id == CUPTI_CBID_RESOURCE_GRAPHNODE_CLONED)
    on_graph_node(callbacks, id == CUPTI_CBID_RESOURCE_GRAPHNODE_CLONED,
                  resource->resourceDescriptor);
  if (id == CUPTI_CBID_RESOURCE_CU_INIT_FINISHED) replay_safety_starting_helpers(false);
  if (id == CUPTI_CBID_RESOURCE_CONTEXT_DESTROY_STARTING)
    launch_hold_forget_context(callbacks->hold, resource->context);
  // CUPTI can attribute PC samples to a function only while its module is loaded.
  if (id == CUPTI_CBID_RESOURCE_MODULE_UNLOAD_STARTING)
    for (int ordinal = 0; ordinal < MAX_DEVICES; ordinal++)
      if (pc_sampling_context(callbacks->pc_sampling, ordinal) &&
          pc_sampling_context(callbacks->pc_sampling, ordinal) == resource->context)
        pc_sampling_collect(callbacks->pc_sampling, ordinal);
}

static void CUPTIAPI on_callback(void *userdata, CUpti_CallbackDomain domain, CUpti_CallbackId id,
                                 const void *data) {
  struct driver_callbacks *callbacks = userdata;
  if (connection_is_inherited(callbacks->connection)) return;
  int saved_errno = errno;
  const CUpti_CallbackData *call = data;
  if (domain == CUPTI_CB_DOMAIN_RESOURCE) {
    on_resource(callbacks, id, data);
  } else if (domain == CUPTI_CB_DOMAIN_STATE) {
    connection_note(callbacks->connection, NOTE_LOST, "CUPTI gave up, and traced nothing more: %s",
                    ((const CUpti_StateData *)data)->notification.message
                        ?: "it does not say why.");
  } else if (domain == CUPTI_CB_DOMAIN_DRIVER_API && id < MAX_CALLBACK_ID && callbacks->rules[id]) {
    if (call->callbackSite == CUPTI_API_ENTER) {
      if (++thread.depth == 1) on_enter(callbacks, callbacks->rules[id], call);
    } else if (thread.depth) {
      if (thread.depth == 1) on_exit_call(callbacks, id, call);
      thread.depth--;
    }
  }
  errno = saved_errno;
}

// Calls are matched by name, so the calls that a newer CUPTI adds are watched too.
bool driver_callbacks_subscribe(struct driver_callbacks *callbacks, CUpti_CallbackFunc callback,
                                struct error *error) {
  static const CUpti_CallbackId resources[] = {
      CUPTI_CBID_RESOURCE_CU_INIT_FINISHED, CUPTI_CBID_RESOURCE_CONTEXT_DESTROY_STARTING,
      CUPTI_CBID_RESOURCE_MODULE_UNLOAD_STARTING, CUPTI_CBID_RESOURCE_GRAPHNODE_CREATED,
      CUPTI_CBID_RESOURCE_GRAPHNODE_CLONED};
  if (!CUPTI(error, cuptiSubscribe, &callbacks->subscriber, callback, callbacks)) return false;
  // The first releases of CUPTI 12 lack this callback, so a failure is ignored.
  cupti.cuptiEnableCallback(1, callbacks->subscriber, CUPTI_CB_DOMAIN_STATE,
                            CUPTI_CBID_STATE_FATAL_ERROR);
  bool started = true;
  for (size_t i = 0; started && i < COUNT_OF(resources); i++)
    started = CUPTI(error, cuptiEnableCallback, 1, callbacks->subscriber, CUPTI_CB_DOMAIN_RESOURCE,
                    resources[i]);
  for (uint32_t id = 1; started && id < MAX_CALLBACK_ID; id++) {
    const char *name = nullptr;
    CUptiResult named = cupti.cuptiGetCallbackName(CUPTI_CB_DOMAIN_DRIVER_API, id, &name);
    if (named == CUPTI_ERROR_INVALID_PARAMETER) continue;
    started = loader_check_result(named, "cuptiGetCallbackName", error);
    callbacks->rules[id] = started && name ? driver_api_table_find(name) : nullptr;
    if (!callbacks->rules[id]) continue;
    CUptiResult enabled =
        cupti.cuptiEnableCallback(1, callbacks->subscriber, CUPTI_CB_DOMAIN_DRIVER_API, id);
    // A CUPTI that is newer than the driver lists calls that the driver lacks, and refuses those.
    started = (enabled == CUPTI_ERROR_INVALID_PARAMETER && !loader_driver_has(name)) ||
              loader_check_result(enabled, "cuptiEnableCallback", error);
  }
  // A call that is not watched could add work during a drain, so it is all or nothing.
  if (!started) driver_callbacks_unsubscribe(callbacks);
  return started;
}

void driver_callbacks_unsubscribe(struct driver_callbacks *callbacks) {
  cupti.cuptiUnsubscribe(callbacks->subscriber);
}

bool driver_callbacks_start(struct driver_callbacks *callbacks,
                            const struct settings_message *settings, struct error *error) {
  callbacks->sampling = settings->sampling;
  callbacks->deep = settings->deep;
  callbacks->watches_overlap = callbacks->sampling && pc_sampling_needs_serial_tracing();
  return driver_callbacks_subscribe(callbacks, on_callback, error);
}

void driver_callbacks_finish(struct driver_callbacks *callbacks) { callbacks->finished = true; }
void driver_callbacks_ignore_thread(void) { thread.depth++; }
bool driver_callbacks_in_call(void) { return thread.depth; }
