// Reads a process's socket, passes its questions to the turns, and says how it ended.
#include "collector/session/connection.h"

#include <inttypes.h>
#include <math.h>
#include <stdlib.h>
#include <unistd.h>

struct client *client_new(int socket, int64_t pid) {
  struct client *client = malloc(sizeof *client);
  if (client)
    *client = (struct client){.socket = socket, .pid = pid, .intake.process = UNKNOWN};
  else
    close(socket);
  return client;
}

static const char *name_of(const struct client *client, const struct recording *recording) {
  const struct process *process =
      tables_row(writer_tables(recording->writer), TABLE_PROCESSES, client->intake.process);
  return process->name;
}

static bool take_hello(struct client *client, struct recording *recording,
                       const struct message *message) {
  const struct hello_message *hello = message->body;
  if (message->type != MESSAGE_HELLO) return false;
  struct process process = {message->text, client->pid, hello->cupti_version, hello->driver_version,
                            hello->rank};
  client->intake.process = writer_append(recording->writer, TABLE_PROCESSES, &process);
  return client->intake.process != UNKNOWN;
}

static bool take_ask(struct client *client, struct recording *recording,
                     const struct ask_message *ask, const char *symbol, int64_t now_ns) {
  struct turns *turns = intake_turns(&client->intake, recording, ask->ordinal);
  if (!turns || (client->holding && client->holding != turns)) return false;
  if (!client->holding) client->hold = (struct hold){.process = client->intake.process};
  client->hold.ask = *ask;
  client->hold.ask.correlation = ledger_widen(&client->intake.ledger, ask->correlation);
  if (!client->holding) {
    if (is_first(ask->reason)) windows_novelty(&client->intake.windows, recording);
    orders_begin(turns, &client->hold, now_ns);
    deep_begin(&recording->deep, &client->hold, symbol);
  }
  client->holding = turns;
  client->awaits_order = true;
  return true;
}

static bool take_resume(struct client *client, struct recording *recording,
                        struct resume_message resume, int64_t now_ns) {
  struct turns *turns = intake_turns(&client->intake, recording, resume.ordinal);
  if (!turns) return false;
  bool held = client->holding == turns;
  resume.cost_ns = MAX(0, MIN(resume.cost_ns, 60 * SECOND));
  orders_end(turns, client->intake.process, held ? &client->hold : NULL, &resume, now_ns);
  if (held) deep_end(&recording->deep, turns, &client->hold, &resume, now_ns);
  if (held) client->holding = NULL;
  return true;
}

// False if the message is out of place, which ends the connection.
static bool take(struct client *client, struct recording *recording, const struct message *message,
                 int64_t now_ns) {
  if (client->intake.process == UNKNOWN) return take_hello(client, recording, message);
  switch (message->type) {
  case MESSAGE_ASK: return take_ask(client, recording, message->body, message->text, now_ns);
  case MESSAGE_RESUME:
    return take_resume(client, recording, *(const struct resume_message *)message->body, now_ns);
  case MESSAGE_CUPTI:
    recording_offer_cupti(recording, message->text,
                          ((const struct cupti_message *)message->body)->version);
    return true;
  case MESSAGE_BYE: client->said_bye = true; return true;
  default: return intake_take(&client->intake, recording, message, now_ns);
  }
}

bool client_read(struct client *client, struct recording *recording) {
  enum wire_status status = wire_receive(&client->in, client->socket, 0);
  if (status == WIRE_BROKEN) return false;
  int64_t now_ns = clock_steady_ns();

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
    if (client->intake.ordinals[ordinal].name && client->intake.ordinals[ordinal].device == device)
      send_to(client, MESSAGE_SUMMONS, &(struct summons_message){ordinal, after_sync});
}

static void note_loss(const struct client *client, struct recording *recording, struct loss loss,
                      int64_t now_ns) {
  // Calls are sent on the same timer as records, so whatever came after the last is unknown too.
  int64_t whole_ns = loss.launches ? loss.first_ns : client->intake.called_ns;
  double whole = (double)MAX(whole_ns - recording->epoch_ns, 0) / SECOND;
  if (client->intake.process == UNKNOWN)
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
  note_loss(client, recording, intake_finish(&client->intake, recording, now_ns), now_ns);
  for (size_t device = 0; client->intake.process != UNKNOWN && device < recording->gpu_count;
       device++)
    turns_process_gone(recording->gpus[device], client->intake.process, clock_steady_ns());
  wire_free(&client->in);
  wire_free(&client->out);
  close(client->socket);
  free(client);
}
