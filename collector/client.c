// Turns a process's messages into records, and passes its questions to the turns.
#include "collector/client.h"

#include <inttypes.h>
#include <math.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

struct client *client_new(int socket, int64_t pid) {
  struct client *client = malloc(sizeof *client);
  if (client)
    *client = (struct client){.socket = socket, .pid = pid, .process = UNKNOWN};
  else
    close(socket);
  return client;
}

static const char *name_of(const struct client *client, const struct recording *recording) {
  const struct process *process =
      tables_row(writer_tables(recording->writer), TABLE_PROCESSES, client->process);
  return process->name;
}

static int64_t string_id(const struct client *client, int64_t name) {
  return (uint64_t)name < client->names.count ? client->names.items[name] : UNKNOWN;
}

static int64_t device_id(struct client *client, struct recording *recording, int64_t ordinal) {
  if ((uint64_t)ordinal >= MAX_DEVICES || !client->ordinals[ordinal].name) return UNKNOWN;
  struct ordinal *entry = &client->ordinals[ordinal];
  if (entry->device != UNKNOWN) return entry->device;
  entry->device = recording_device(recording, &entry->description.device);
  if (entry->device != UNKNOWN) recording_partition(recording, entry->device, entry->partition);
  return entry->device;
}

static struct turns *turns_of(struct client *client, struct recording *recording, int64_t ordinal) {
  int64_t device = device_id(client, recording, ordinal);
  return device == UNKNOWN ? NULL : recording->gpus[device];
}

static int64_t stream_id(struct client *client, struct recording *recording, int64_t ordinal,
                         int64_t cuda_id) {
  struct stream stream = {client->process, device_id(client, recording, ordinal), cuda_id};
  return writer_intern(recording->writer, TABLE_STREAMS, &stream, sizeof stream);
}

static bool take_hello(struct client *client, struct recording *recording,
                       const struct message *message) {
  const struct hello_message *hello = message->body;
  if (message->type != MESSAGE_HELLO) return false;
  struct process process = {message->text, client->pid, hello->cupti_version, hello->driver_version,
                            hello->rank};
  client->process = writer_append(recording->writer, TABLE_PROCESSES, &process);
  return client->process != UNKNOWN;
}

static bool take_device(struct client *client, const struct device_message *message,
                        const char *name) {
  if ((uint64_t)message->ordinal >= MAX_DEVICES || client->ordinals[message->ordinal].name)
    return false;
  struct ordinal *entry = &client->ordinals[message->ordinal];
  *entry = (struct ordinal){*message, strdup(name), UNKNOWN};
  entry->description.uuid[UUID_TEXT_SIZE - 1] = 0;
  entry->description.device.uuid = entry->description.uuid;
  entry->description.device.name = entry->name;
  struct device *device = &entry->description.device;
  device->watched_ns = device->power_throttled_ns = device->heat_throttled_ns = UNKNOWN;
  return entry->name;
}

static bool take_partition(struct client *client, struct recording *recording,
                           const struct partition_message *message) {
  if ((uint64_t)message->ordinal >= MAX_DEVICES || (uint64_t)message->partition >= PARTITION_COUNT)
    return false;
  struct ordinal *entry = &client->ordinals[message->ordinal];
  entry->partition = (enum partition)message->partition;
  if (entry->name && entry->device != UNKNOWN)
    recording_partition(recording, entry->device, entry->partition);
  return true;
}

static bool take_window(struct client *client, struct recording *recording,
                        struct window_message window, int64_t now_ns) {
  window.correlation = ledger_widen(&client->ledger, window.correlation);
  for (size_t device = 0; !window.opens && device < recording->gpu_count; device++)
    turns_window_closed(recording->gpus[device], client->process);
  return windows_switch(&client->windows, recording, client->process, &window, now_ns);
}

static void take_kernel(struct client *client, struct recording *recording,
                        struct kernel_message kernel) {
  kernel.stream = stream_id(client, recording, kernel.config.device, kernel.stream);
  kernel.config.device = device_id(client, recording, kernel.config.device);
  kernel.config.name = string_id(client, kernel.config.name);
  kernel.correlation = ledger_widen(&client->ledger, kernel.correlation);
  ledger_record(&client->ledger, kernel.correlation);
  windows_operation(&client->windows, recording, kernel.correlation,
                    (struct span){kernel.start_ns, kernel.end_ns}, true);
  if (!replayed_claim(&client->replayed, recording, &kernel)) recording_kernel(recording, &kernel);
}

static bool take_copy(struct client *client, struct recording *recording,
                      const struct copy_message *message) {
  struct copy_record copy = message->copy;
  copy.stream = stream_id(client, recording, message->ordinal, copy.stream);
  copy.correlation = ledger_widen(&client->ledger, copy.correlation);
  ledger_record(&client->ledger, copy.correlation);
  windows_operation(&client->windows, recording, copy.correlation,
                    (struct span){copy.start_ns, copy.end_ns}, false);
  return recording_add(recording, RECORD_COPY, &copy);
}

static bool take_fault(struct client *client, struct recording *recording,
                       struct fault_record fault) {
  fault.device = device_id(client, recording, fault.device);
  // A fault that was never answered has no end.
  return fault.end_ns < fault.start_ns || recording_add(recording, RECORD_FAULT, &fault);
}

static bool take_call(struct client *client, struct recording *recording,
                      const struct call_message *message, int64_t now_ns) {
  struct call_record call = message->call;
  call.process = client->process;
  call.name = string_id(client, call.name);
  struct turns *turns = turns_of(client, recording, message->launched_on);
  call.correlation = ledger_widen(&client->ledger, call.correlation);
  if (turns) {
    turns_launch(turns, client->process, call.correlation, now_ns);
    ledger_launch(&client->ledger, call.correlation, call.start_ns);
    windows_launch(&client->windows, recording, call.correlation);
  }
  return recording_add(recording, RECORD_CALL, &call);
}

static bool take_pause(struct client *client, struct recording *recording,
                       struct pause_record pause) {
  pause.process = client->process;
  if (!recording_add(recording, RECORD_PAUSE, &pause)) return false;
  recording->paused_ns = MIN(recording->paused_ns + pause.end_ns - pause.start_ns, TRACE_MAX_NS);
  return true;
}

static bool take_stall(struct client *client, struct recording *recording,
                       const struct stall_message *message) {
  struct stall key = {device_id(client, recording, message->ordinal),
                      string_id(client, message->function), string_id(client, message->reason), 0};
  int64_t id =
      writer_intern(recording->writer, TABLE_STALLS, &key, offsetof(struct stall, samples));
  if (id == UNKNOWN || (uint64_t)message->samples > UINT32_MAX) return false;
  struct stall *stall = writer_edit(recording->writer, TABLE_STALLS, id);
  stall->samples = MIN(stall->samples, INT64_MAX - message->samples) + message->samples;
  key.samples = message->samples;
  if ((uint64_t)message->cubin < client->cubins.count)
    sources_count(&recording->sources, client->cubins.items[message->cubin], message->offset, &key);
  return true;
}

static bool take_cubin(struct client *client, struct recording *recording,
                       const struct cubin_message *piece) {
  if (piece->id == (int64_t)client->cubins.count &&
      !ARRAY_PUSH(&client->cubins, sources_begin(&recording->sources, piece->size)))
    return false;
  if ((uint64_t)piece->id >= client->cubins.count) return false;
  sources_fill(&recording->sources, client->cubins.items[piece->id], piece);
  return true;
}

static bool take_ask(struct client *client, struct recording *recording,
                     const struct ask_message *ask, const char *symbol, int64_t now_ns) {
  struct turns *turns = turns_of(client, recording, ask->ordinal);
  if (!turns || (client->holding && client->holding != turns)) return false;
  if (!client->holding) client->hold = (struct hold){.process = client->process};
  client->hold.ask = *ask;
  client->hold.ask.correlation = ledger_widen(&client->ledger, ask->correlation);
  if (!client->holding) {
    if (is_first(ask->reason)) windows_novelty(&client->windows, recording);
    orders_begin(turns, &client->hold, now_ns);
    deep_begin(&recording->deep, &client->hold, symbol);
  }
  client->holding = turns;
  client->awaits_order = true;
  return true;
}

static bool take_resume(struct client *client, struct recording *recording,
                        struct resume_message resume, int64_t now_ns) {
  struct turns *turns = turns_of(client, recording, resume.ordinal);
  if (!turns) return false;
  bool held = client->holding == turns;
  resume.cost_ns = MAX(0, MIN(resume.cost_ns, 60 * SECOND));
  orders_end(turns, client->process, held ? &client->hold : NULL, &resume, now_ns);
  if (held) deep_end(&recording->deep, turns, &client->hold, &resume, now_ns);
  if (held) client->holding = NULL;
  return true;
}

// False if the message is out of place, which ends the connection.
static bool take(struct client *client, struct recording *recording, const struct message *message,
                 int64_t now_ns) {
  if (client->process == UNKNOWN) return take_hello(client, recording, message);
  const void *body = message->body;
  bool usable = true;
  switch (message->type) {
  case MESSAGE_DEVICE: return take_device(client, body, message->text);
  case MESSAGE_NAME:
    return ((const struct name_message *)body)->id == (int64_t)client->names.count &&
           ARRAY_PUSH(&client->names, writer_string(recording->writer, message->text));
  case MESSAGE_ASK: return take_ask(client, recording, body, message->text, now_ns);
  case MESSAGE_PARTITION: return take_partition(client, recording, body);
  case MESSAGE_WINDOW:
    return take_window(client, recording, *(const struct window_message *)body, now_ns);
  case MESSAGE_FAULT:
    usable = take_fault(client, recording, *(const struct fault_record *)body);
    break;
  case MESSAGE_CUBIN: return take_cubin(client, recording, body);
  case MESSAGE_REPLAY: usable = replayed_mark(&client->replayed, recording, body); break;
  case MESSAGE_VALUE:
    usable =
        replayed_value(&client->replayed, writer_string(recording->writer, message->text), body);
    break;
  case MESSAGE_RESUME:
    return take_resume(client, recording, *(const struct resume_message *)body, now_ns);
  case MESSAGE_KERNEL: take_kernel(client, recording, *(const struct kernel_message *)body); break;
  case MESSAGE_COPY: usable = take_copy(client, recording, body); break;
  case MESSAGE_CALL: usable = take_call(client, recording, body, now_ns); break;
  case MESSAGE_PAUSE:
    usable = take_pause(client, recording, *(const struct pause_record *)body);
    break;
  case MESSAGE_STALL: usable = take_stall(client, recording, body); break;
  case MESSAGE_RANGE_START: {
    const struct range_start_message *start = body;
    int64_t domain = string_id(client, start->domain);
    struct range_record range = {start->time_ns,
                                 0,
                                 client->process,
                                 start->thread,
                                 writer_string(recording->writer, message->text),
                                 domain == UNKNOWN ? writer_string(recording->writer, "") : domain};
    usable = ranges_open(&client->ranges, start->id, &range);
    break;
  }
  case MESSAGE_RANGE_END: ranges_close(&client->ranges, recording, &client->windows, body); break;
  case MESSAGE_NOTE: {
    uint64_t topic = (uint64_t)((const struct note_message *)body)->topic;
    recording_note(recording, topic < NOTE_TOPIC_COUNT ? topic : NOTE_OTHER, "%s", message->text);
    break;
  }
  case MESSAGE_WARM: {
    struct turns *turns = turns_of(client, recording, ((const struct warm_message *)body)->ordinal);
    if (turns) turns_warm(turns, now_ns);
    break;
  }
  case MESSAGE_BYE: client->said_bye = true; break;
  default: return false;
  }
  recording->unusable += !usable;
  return true;
}

bool client_read(struct client *client, struct recording *recording) {
  enum wire_status status = wire_receive(&client->in, client->socket, 0);
  if (status == WIRE_BROKEN) return false;
  int64_t now_ns = clock_record_ns();
  if (status == WIRE_DONE) client->heard_ns = now_ns;
  struct message message;
  while ((status = wire_next(&client->in, &message)) == WIRE_DONE)
    if (!take(client, recording, &message, now_ns)) return false;
  return status != WIRE_BROKEN;
}

// A process that does not read its socket misses messages, and does not make them pile up here.
static void send_to(struct client *client, enum message_type type, const void *body) {
  if (wire_send(&client->out, client->socket, 0) == WIRE_DONE &&
      wire_put(&client->out, type, body, NULL))
    wire_send(&client->out, client->socket, 0);
}

void client_answer(struct client *client, struct recording *recording, int64_t now_ns) {
  if (!client->holding || !client->awaits_order) return;
  struct order_message order = deep_next(&recording->deep, client->holding, &client->hold, now_ns);
  client->awaits_order = order.order == ORDER_NONE;
  if (!client->awaits_order) send_to(client, MESSAGE_ORDER, &order);
}

void client_summon(struct client *client, int64_t device, bool after_sync) {
  for (int64_t ordinal = 0; ordinal < MAX_DEVICES; ordinal++)
    if (client->ordinals[ordinal].name && client->ordinals[ordinal].device == device)
      send_to(client, MESSAGE_SUMMONS, &(struct summons_message){ordinal, after_sync});
}

static void note_loss(const struct client *client, struct recording *recording, struct loss loss,
                      int64_t now_ns) {
  // Calls are sent on the same timer as records, so whatever came after the last is unknown too.
  int64_t whole_ns = loss.launches ? MIN(loss.first_ns, client->heard_ns) : client->heard_ns;
  double whole = (double)MAX(whole_ns - recording->epoch_ns, 0) / SECOND;
  if (client->process == UNKNOWN)
    recording_note(recording, NOTE_LOST,
                   "Process %" PRId64 " started CUDA, but nothing came of it.", client->pid);
  else if (!client->said_bye)
    recording_note(recording, NOTE_LOST,
                   "%s (pid %" PRId64 ") ended at %.1f s without flushing, as after a signal or "
                   "_exit. All that it launched until %.1f s is in the trace.",
                   name_of(client, recording), client->pid,
                   (double)(now_ns - recording->epoch_ns) / SECOND, floor(10 * whole) / 10);
  else if (loss.launches)
    recording_note(
        recording, NOTE_LOST,
        "%" PRId64 " launches of %s left no record, from %.1f s on. If the program runs "
        "another profiler, such as torch.profiler, turn that off: CUPTI serves one at a time.",
        loss.launches, name_of(client, recording), floor(10 * whole) / 10);
}

void client_free(struct client *client, struct recording *recording) {
  int64_t now_ns = clock_record_ns();
  if (client->holding) client->holding->holds--;
  ranges_finish(&client->ranges, recording, now_ns);
  replayed_finish(&client->replayed, recording);
  for (size_t device = 0; client->process != UNKNOWN && device < recording->gpu_count; device++)
    turns_process_gone(recording->gpus[device], client->process, now_ns);
  windows_finish(&client->windows, recording, now_ns);
  struct loss loss = ledger_close(&client->ledger);
  note_loss(client, recording, loss, now_ns);
  for (size_t ordinal = 0; ordinal < MAX_DEVICES; ordinal++) free(client->ordinals[ordinal].name);
  free(client->names.items);
  free(client->cubins.items);
  wire_free(&client->in);
  wire_free(&client->out);
  close(client->socket);
  free(client);
}
