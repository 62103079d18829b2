// A process speaks of ordinals, names' ids and CUDA's streams, and the trace of its own rows.
#include "collector/session/ingest.h"

#include "schema/names.h"

#include <stdlib.h>
#include <string.h>

static int64_t string_id(const struct intake *intake, int64_t name) {
  return (uint64_t)name < intake->names.count ? intake->names.items[name] : UNKNOWN;
}

static int64_t device_id(struct intake *intake, struct recording *recording, int64_t ordinal) {
  if ((uint64_t)ordinal >= MAX_DEVICES || !intake->ordinals[ordinal].name) return UNKNOWN;
  struct ordinal *entry = &intake->ordinals[ordinal];
  if (entry->device != UNKNOWN) return entry->device;
  entry->device = recording_device(recording, &entry->description.device);
  if (entry->device != UNKNOWN) recording_partition(recording, entry->device, entry->partition);
  return entry->device;
}

struct turns *intake_turns(struct intake *intake, struct recording *recording, int64_t ordinal) {
  int64_t device = device_id(intake, recording, ordinal);
  return device == UNKNOWN ? NULL : recording->gpus[device];
}

static int64_t stream_id(struct intake *intake, struct recording *recording, int64_t ordinal,
                         int64_t cuda_id) {
  struct stream stream = {intake->process, device_id(intake, recording, ordinal), cuda_id};
  return writer_intern(recording->writer, TABLE_STREAMS, &stream, sizeof stream);
}

static bool take_device(struct intake *intake, const struct device_message *message,
                        const char *name) {
  if ((uint64_t)message->ordinal >= MAX_DEVICES || intake->ordinals[message->ordinal].name)
    return false;
  struct ordinal *entry = &intake->ordinals[message->ordinal];
  *entry = (struct ordinal){*message, strdup(name), UNKNOWN};
  entry->description.uuid[UUID_TEXT_SIZE - 1] = 0;
  entry->description.device.uuid = entry->description.uuid;
  entry->description.device.name = entry->name;
  struct device *device = &entry->description.device;
  device->watched_ns = device->power_throttled_ns = device->heat_throttled_ns = UNKNOWN;
  return entry->name;
}

static bool take_partition(struct intake *intake, struct recording *recording,
                           const struct partition_message *message) {
  if ((uint64_t)message->ordinal >= MAX_DEVICES || (uint64_t)message->partition >= PARTITION_COUNT)
    return false;
  struct ordinal *entry = &intake->ordinals[message->ordinal];
  entry->partition = (enum partition)message->partition;
  if (entry->name && entry->device != UNKNOWN)
    recording_partition(recording, entry->device, entry->partition);
  return true;
}

static bool take_window(struct intake *intake, struct recording *recording,
                        struct window_message window) {
  window.correlation = ledger_widen(&intake->ledger, window.correlation);
  for (size_t device = 0; !window.opens && device < recording->gpu_count; device++)
    turns_window_closed(recording->gpus[device], intake->process);
  return windows_switch(&intake->windows, recording, intake->process, &window, clock_record_ns());
}

static bool take_shape(struct intake *intake, struct recording *recording,
                       const struct shape_message *message) {
  if ((uint64_t)message->id > intake->shapes.count || message->id >= MAX_SHAPES) return false;
  struct shape shape = {message->config, intake->process,
                        stream_id(intake, recording, message->config.device, message->stream),
                        message->in_graph, UNKNOWN};
  shape.config.device = device_id(intake, recording, shape.config.device);
  shape.config.name = string_id(intake, shape.config.name);
  shape.config.launches = shape.config.untimed_launches = shape.config.total_ns = 0;
  intake->shapes.count = (size_t)message->id;
  return ARRAY_PUSH(&intake->shapes, shape);
}

static bool take_kernel(struct intake *intake, struct recording *recording,
                        struct kernel_message kernel) {
  if ((uint64_t)kernel.shape >= intake->shapes.count) return false;
  struct shape *shape = &intake->shapes.items[kernel.shape];
  kernel.correlation = ledger_widen(&intake->ledger, kernel.correlation);
  ledger_record(&intake->ledger, kernel.correlation);
  windows_operation(&intake->windows, recording, kernel.correlation,
                    (struct span){kernel.start_ns, kernel.end_ns}, true);
  if (!replayed_claim(&intake->replayed, recording, shape, &kernel))
    recording_kernel(recording, shape, &kernel);
  return true;
}

static bool take_copy(struct intake *intake, struct recording *recording,
                      const struct copy_message *message) {
  struct copy_record copy = message->copy;
  copy.stream = stream_id(intake, recording, message->ordinal, copy.stream);
  copy.correlation = ledger_widen(&intake->ledger, copy.correlation);
  ledger_record(&intake->ledger, copy.correlation);
  windows_operation(&intake->windows, recording, copy.correlation,
                    (struct span){copy.start_ns, copy.end_ns}, false);
  return recording_add(recording, RECORD_COPY, &copy);
}

static bool take_fault(struct intake *intake, struct recording *recording,
                       struct fault_record fault) {
  fault.device = device_id(intake, recording, fault.device);
  // A fault that was never answered has no end.
  return fault.end_ns < fault.start_ns || recording_add(recording, RECORD_FAULT, &fault);
}

static bool take_call(struct intake *intake, struct recording *recording,
                      const struct call_message *message, int64_t now_ns) {
  struct call_record call = message->call;
  call.process = intake->process;
  intake->called_ns = MAX(intake->called_ns, call.start_ns);
  call.name = string_id(intake, call.name);
  struct turns *turns = intake_turns(intake, recording, message->launched_on);
  call.correlation = ledger_widen(&intake->ledger, call.correlation);
  if (turns) {
    turns_launch(turns, intake->process, call.correlation, now_ns);
    if (!message->may_leave_no_record)
      ledger_launch(&intake->ledger, call.correlation, call.start_ns);
    windows_launch(&intake->windows, recording, call.correlation);
  }
  return recording_add(recording, RECORD_CALL, &call);
}

static bool take_pause(struct intake *intake, struct recording *recording,
                       struct pause_record pause) {
  pause.process = intake->process;
  if (!recording_add(recording, RECORD_PAUSE, &pause)) return false;
  recording->paused_ns = MIN(recording->paused_ns + pause.end_ns - pause.start_ns, TRACE_MAX_NS);
  return true;
}

static bool take_stall(struct intake *intake, struct recording *recording,
                       const struct stall_message *message) {
  struct stall key = {device_id(intake, recording, message->ordinal),
                      string_id(intake, message->function), string_id(intake, message->reason), 0};
  int64_t id =
      writer_intern(recording->writer, TABLE_STALLS, &key, offsetof(struct stall, samples));
  if (id == UNKNOWN || (uint64_t)message->samples > UINT32_MAX) return false;
  struct stall *stall = writer_edit(recording->writer, TABLE_STALLS, id);
  stall->samples = saturating_sum(stall->samples, message->samples);
  key.samples = message->samples;
  if ((uint64_t)message->cubin < intake->cubins.count)
    sources_count(&recording->sources, intake->cubins.items[message->cubin], message->offset, &key);
  return true;
}

static bool take_cubin(struct intake *intake, struct recording *recording,
                       const struct cubin_message *piece) {
  if (piece->id == (int64_t)intake->cubins.count &&
      !ARRAY_PUSH(&intake->cubins, sources_begin(&recording->sources, piece->size)))
    return false;
  if ((uint64_t)piece->id >= intake->cubins.count) return false;
  sources_fill(&recording->sources, intake->cubins.items[piece->id], piece);
  return true;
}

static bool take_range(struct intake *intake, struct recording *recording,
                       const struct range_start_message *start, const char *text) {
  char name[TRACE_MAX_TEXT_BYTES + 1];
  *(char *)mempcpy(name, text, MIN(range_name_length(text), TRACE_MAX_TEXT_BYTES)) = 0;
  int64_t domain = string_id(intake, start->domain);
  struct range_record range = {start->time_ns,
                               0,
                               intake->process,
                               start->thread,
                               writer_string(recording->writer, name),
                               domain == UNKNOWN ? writer_string(recording->writer, "") : domain};
  return ranges_open(&intake->ranges, start->id, &range);
}

bool intake_take(struct intake *intake, struct recording *recording, const struct message *message,
                 int64_t now_ns) {
  const void *body = message->body;
  bool usable = true;
  switch (message->type) {
  case MESSAGE_DEVICE: return take_device(intake, body, message->text);
  case MESSAGE_NAME:
    return ((const struct name_message *)body)->id == (int64_t)intake->names.count &&
           ARRAY_PUSH(&intake->names, writer_string(recording->writer, message->text));
  case MESSAGE_PARTITION: return take_partition(intake, recording, body);
  case MESSAGE_WINDOW: return take_window(intake, recording, *(const struct window_message *)body);
  case MESSAGE_FAULT:
    usable = take_fault(intake, recording, *(const struct fault_record *)body);
    break;
  case MESSAGE_CUBIN: return take_cubin(intake, recording, body);
  case MESSAGE_REPLAY: usable = replayed_mark(&intake->replayed, recording, body); break;
  case MESSAGE_VALUE:
    usable =
        replayed_value(&intake->replayed, writer_string(recording->writer, message->text), body);
    break;
  case MESSAGE_SHAPE: return take_shape(intake, recording, body);
  case MESSAGE_KERNEL: return take_kernel(intake, recording, *(const struct kernel_message *)body);
  case MESSAGE_COPY: usable = take_copy(intake, recording, body); break;
  case MESSAGE_CALL: usable = take_call(intake, recording, body, now_ns); break;
  case MESSAGE_PAUSE:
    usable = take_pause(intake, recording, *(const struct pause_record *)body);
    break;
  case MESSAGE_STALL: usable = take_stall(intake, recording, body); break;
  case MESSAGE_RANGE_START: usable = take_range(intake, recording, body, message->text); break;
  case MESSAGE_RANGE_END: ranges_close(&intake->ranges, recording, &intake->windows, body); break;
  case MESSAGE_NOTE: {
    uint64_t topic = (uint64_t)((const struct note_message *)body)->topic;
    recording_note(recording, topic < NOTE_TOPIC_COUNT ? topic : NOTE_OTHER, "%s", message->text);
    break;
  }
  case MESSAGE_WARM: {
    struct turns *turns =
        intake_turns(intake, recording, ((const struct warm_message *)body)->ordinal);
    if (turns) turns_warm(turns, now_ns);
    break;
  }
  default: return false;
  }
  recording->unusable += !usable;
  return true;
}

struct loss intake_finish(struct intake *intake, struct recording *recording, int64_t now_ns) {
  ranges_finish(&intake->ranges, recording, now_ns);
  replayed_finish(&intake->replayed, recording);
  windows_finish(&intake->windows, recording, now_ns);
  for (size_t ordinal = 0; ordinal < MAX_DEVICES; ordinal++) free(intake->ordinals[ordinal].name);
  free(intake->names.items);
  free(intake->shapes.items);
  free(intake->cubins.items);
  return ledger_close(&intake->ledger);
}
