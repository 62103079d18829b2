// Translates a process's device ordinals, name ids and CUDA stream ids into the trace's row ids.
#include "collector/session/ingest.h"

#include "schema/names.h"

#include <stdlib.h>
#include <string.h>

static int64_t string_id(const struct ingest *ingest, int64_t name) {
  return (uint64_t)name < ingest->names.count ? ingest->names.items[name] : UNKNOWN;
}

static int64_t device_id(struct ingest *ingest, struct session *session, int64_t ordinal) {
  if ((uint64_t)ordinal >= MAX_DEVICES || !ingest->ordinals[ordinal].name) return UNKNOWN;
  struct ordinal *entry = &ingest->ordinals[ordinal];
  if (entry->device != UNKNOWN) return entry->device;
  entry->device = session_device(session, &entry->description.device);
  if (entry->device != UNKNOWN) session_partition(session, entry->device, entry->partition);
  return entry->device;
}

struct gpu *ingest_gpu(struct ingest *ingest, struct session *session, int64_t ordinal) {
  int64_t device = device_id(ingest, session, ordinal);
  return device == UNKNOWN ? nullptr : session->gpus[device];
}

static int64_t stream_id(struct ingest *ingest, struct session *session, int64_t ordinal,
                         int64_t cuda_id) {
  struct stream stream = {ingest->process, device_id(ingest, session, ordinal), cuda_id};
  return writer_intern(session->writer, TABLE_STREAMS, &stream, sizeof stream);
}

static bool take_device(struct ingest *ingest, const struct device_message *message,
                        const char *name) {
  if ((uint64_t)message->ordinal >= MAX_DEVICES || ingest->ordinals[message->ordinal].name)
    return false;
  struct ordinal *entry = &ingest->ordinals[message->ordinal];
  *entry = (struct ordinal){*message, strdup(name), UNKNOWN};
  entry->description.uuid[UUID_TEXT_SIZE - 1] = 0;
  entry->description.device.uuid = entry->description.uuid;
  entry->description.device.name = entry->name;
  struct device *device = &entry->description.device;
  device->watched_ns = device->power_throttled_ns = device->heat_throttled_ns = UNKNOWN;
  return entry->name;
}

static bool take_partition(struct ingest *ingest, struct session *session,
                           const struct partition_message *message) {
  if ((uint64_t)message->ordinal >= MAX_DEVICES || (uint64_t)message->partition >= PARTITION_COUNT)
    return false;
  struct ordinal *entry = &ingest->ordinals[message->ordinal];
  entry->partition = (enum partition)message->partition;
  if (entry->name && entry->device != UNKNOWN)
    session_partition(session, entry->device, entry->partition);
  return true;
}

static bool take_capture_window(struct ingest *ingest, struct session *session,
                                struct capture_window_message window) {
  window.correlation = lost_launches_widen(&ingest->lost, window.correlation);
  if (!window.opens)
    session_tell_all(session, &(struct scheduler_event){ON_WINDOW_CLOSED, ingest->process});
  return capture_windows_switch(&ingest->windows, session, ingest->process, &window,
                                record_clock_ns());
}

static bool take_launch_config(struct ingest *ingest, struct session *session,
                               const struct launch_config_message *message) {
  if ((uint64_t)message->id > ingest->launch_configs.count || message->id >= MAX_LAUNCH_CONFIGS)
    return false;
  struct launch_config launch_config = {
      message->config, ingest->process,
      stream_id(ingest, session, message->config.device, message->stream), message->in_graph,
      UNKNOWN};
  launch_config.config.device = device_id(ingest, session, launch_config.config.device);
  launch_config.config.name = string_id(ingest, launch_config.config.name);
  launch_config.config.launches = launch_config.config.untimed_launches =
      launch_config.config.total_ns = 0;
  ingest->launch_configs.count = (size_t)message->id;
  return ARRAY_PUSH(&ingest->launch_configs, launch_config);
}

static bool take_kernel(struct ingest *ingest, struct session *session,
                        struct kernel_message kernel) {
  if ((uint64_t)kernel.launch_config >= ingest->launch_configs.count) return false;
  struct launch_config *launch_config = &ingest->launch_configs.items[kernel.launch_config];
  kernel.correlation = lost_launches_widen(&ingest->lost, kernel.correlation);
  lost_launches_add_record(&ingest->lost, kernel.correlation);
  kernel.site = site_ingest_operation(&ingest->sites, kernel.graph_node, kernel.correlation);
  capture_windows_operation(&ingest->windows, session, kernel.correlation,
                            (struct span){kernel.start_ns, kernel.end_ns}, true);
  if (!replay_results_claim(&ingest->replays, session, launch_config, &kernel))
    session_kernel(session, launch_config, &kernel);
  return true;
}

static bool take_copy(struct ingest *ingest, struct session *session,
                      const struct copy_message *message) {
  struct copy_record copy = message->copy;
  copy.stream = stream_id(ingest, session, message->ordinal, copy.stream);
  copy.correlation = lost_launches_widen(&ingest->lost, copy.correlation);
  lost_launches_add_record(&ingest->lost, copy.correlation);
  copy.site = site_ingest_operation(&ingest->sites, message->graph_node, copy.correlation);
  capture_windows_operation(&ingest->windows, session, copy.correlation,
                            (struct span){copy.start_ns, copy.end_ns}, false);
  return session_add(session, RECORD_COPY, &copy);
}

static bool take_fault(struct ingest *ingest, struct session *session, struct fault_record fault) {
  fault.device = device_id(ingest, session, fault.device);
  // A page fault that was never served has no end, and is skipped.
  return fault.end_ns < fault.start_ns || session_add(session, RECORD_FAULT, &fault);
}

static bool take_call(struct ingest *ingest, struct session *session,
                      const struct call_message *message, int64_t now_ns) {
  struct call_record call = message->call;
  call.process = ingest->process;
  ingest->called_ns = MAX(ingest->called_ns, call.start_ns);
  call.name = string_id(ingest, call.name);
  struct gpu *gpu = ingest_gpu(ingest, session, message->launched_on);
  call.correlation = lost_launches_widen(&ingest->lost, call.correlation);
  call.site = site_ingest_call(&ingest->sites, session, message->site, call.correlation);
  if (gpu) {
    gpu_tell(gpu,
             &(struct scheduler_event){ON_LAUNCH, ingest->process, .correlation = call.correlation},
             now_ns);
    if (!message->may_leave_no_record)
      lost_launches_add_launch(&ingest->lost, call.correlation, call.start_ns);
    capture_windows_launch(&ingest->windows, session, call.correlation);
  }
  return session_add(session, RECORD_CALL, &call);
}

// A sample is only a hint, so one that is not usable is no loss.
static void take_host_sample(struct ingest *ingest, struct session *session,
                             const struct host_sample_message *message) {
  session_add(session, RECORD_HOST_SAMPLE,
              &(struct host_sample_record){
                  message->start_ns, message->end_ns, ingest->process, message->thread,
                  site_ingest_sample(&ingest->sites, session, message->stack)});
}

static bool take_pause(struct ingest *ingest, struct session *session, struct pause_record pause) {
  pause.process = ingest->process;
  if (!session_add(session, RECORD_PAUSE, &pause)) return false;
  session->paused_ns = MIN(session->paused_ns + pause.end_ns - pause.start_ns, TRACE_MAX_NS);
  return true;
}

static bool take_stall(struct ingest *ingest, struct session *session,
                       const struct stall_message *message) {
  struct stall key = {device_id(ingest, session, message->ordinal),
                      string_id(ingest, message->function), string_id(ingest, message->reason), 0};
  int64_t id = writer_intern(session->writer, TABLE_STALLS, &key, offsetof(struct stall, samples));
  if (id == UNKNOWN || (uint64_t)message->samples > UINT32_MAX) return false;
  struct stall *stall = writer_edit(session->writer, TABLE_STALLS, id);
  stall->samples = saturating_sum(stall->samples, message->samples);
  key.samples = message->samples;
  if ((uint64_t)message->cubin < ingest->cubins.count)
    source_lines_count(&session->sources, ingest->cubins.items[message->cubin], message->offset,
                       &key);
  return true;
}

static bool take_cubin(struct ingest *ingest, struct session *session,
                       const struct cubin_message *piece) {
  if (piece->id == (int64_t)ingest->cubins.count &&
      !ARRAY_PUSH(&ingest->cubins, source_lines_begin(&session->sources, piece->size)))
    return false;
  if ((uint64_t)piece->id >= ingest->cubins.count) return false;
  source_lines_fill(&session->sources, ingest->cubins.items[piece->id], piece);
  return true;
}

static bool take_range(struct ingest *ingest, struct session *session,
                       const struct range_start_message *start, const char *text) {
  char name[TRACE_MAX_TEXT_BYTES + 1];
  *(char *)mempcpy(name, text, MIN(range_name_length(text), TRACE_MAX_TEXT_BYTES)) = 0;
  int64_t domain = string_id(ingest, start->domain);
  struct range_record range = {start->time_ns,
                               0,
                               ingest->process,
                               start->thread,
                               writer_string(session->writer, name),
                               domain == UNKNOWN ? writer_string(session->writer, "") : domain};
  return nvtx_ranges_open(&ingest->ranges, start->id, &range);
}

bool ingest_message(struct ingest *ingest, struct session *session, const struct message *message,
                    int64_t now_ns) {
  const void *body = message->body;
  bool usable = true;
  switch (message->type) {
  case MESSAGE_DEVICE: return take_device(ingest, body, message->text);
  case MESSAGE_NAME:
    return ((const struct name_message *)body)->id == (int64_t)ingest->names.count &&
           ARRAY_PUSH(&ingest->names, writer_string(session->writer, message->text));
  case MESSAGE_PARTITION: return take_partition(ingest, session, body);
  case MESSAGE_CAPTURE_WINDOW:
    return take_capture_window(ingest, session, *(const struct capture_window_message *)body);
  case MESSAGE_FAULT:
    usable = take_fault(ingest, session, *(const struct fault_record *)body);
    break;
  case MESSAGE_CUBIN: return take_cubin(ingest, session, body);
  case MESSAGE_REPLAY: usable = replay_results_mark(&ingest->replays, session, body); break;
  case MESSAGE_VALUE:
    usable =
        replay_results_value(&ingest->replays, writer_string(session->writer, message->text), body);
    break;
  case MESSAGE_LAUNCH_CONFIG: return take_launch_config(ingest, session, body);
  case MESSAGE_KERNEL: return take_kernel(ingest, session, *(const struct kernel_message *)body);
  case MESSAGE_COPY: usable = take_copy(ingest, session, body); break;
  case MESSAGE_CALL: usable = take_call(ingest, session, body, now_ns); break;
  case MESSAGE_PAUSE:
    usable = take_pause(ingest, session, *(const struct pause_record *)body);
    break;
  case MESSAGE_FRAME: {
    const struct frame_message *frame = body;
    site_ingest_frame(&ingest->sites, session, frame, string_id(ingest, frame->function),
                      message->text);
    break;
  }
  case MESSAGE_OPERATOR: {
    const struct operator_message *described = body;
    site_ingest_operator(&ingest->sites, session, described->key,
                         string_id(ingest, described->name), message->text);
    break;
  }
  case MESSAGE_GRAPH_NODE: site_ingest_graph_node(&ingest->sites, session, body); break;
  case MESSAGE_HOST_SAMPLE: take_host_sample(ingest, session, body); break;
  case MESSAGE_STALL: usable = take_stall(ingest, session, body); break;
  case MESSAGE_RANGE_START: usable = take_range(ingest, session, body, message->text); break;
  case MESSAGE_RANGE_END:
    nvtx_ranges_close(&ingest->ranges, session, &ingest->windows, body);
    break;
  case MESSAGE_NOTE: {
    uint64_t topic = (uint64_t)((const struct note_message *)body)->topic;
    session_note(session, topic < NOTE_TOPIC_COUNT ? topic : NOTE_OTHER, "%s", message->text);
    break;
  }
  case MESSAGE_NEW_CONTEXT: {
    struct gpu *gpu =
        ingest_gpu(ingest, session, ((const struct new_context_message *)body)->ordinal);
    if (gpu) gpu_tell(gpu, &(struct scheduler_event){ON_NEW_CONTEXT}, now_ns);
    break;
  }
  default: return false;
  }
  session->unusable += !usable;
  return true;
}

struct loss ingest_finish(struct ingest *ingest, struct session *session, int64_t now_ns) {
  nvtx_ranges_finish(&ingest->ranges, session, now_ns);
  replay_results_finish(&ingest->replays, session);
  capture_windows_finish(&ingest->windows, session, now_ns);
  for (size_t ordinal = 0; ordinal < MAX_DEVICES; ordinal++) free(ingest->ordinals[ordinal].name);
  free(ingest->names.items);
  free(ingest->launch_configs.items);
  free(ingest->cubins.items);
  site_ingest_free(&ingest->sites);
  return lost_launches_close(&ingest->lost);
}
