// Reads a process's socket, passes its requests to the scheduler, and notes how it ended.
#include "collector/session/connection.h"

#include <inttypes.h>
#include <math.h>
#include <stdlib.h>
#include <unistd.h>

struct connection *connection_new(int socket, int64_t pid) {
  struct connection *connection = malloc(sizeof *connection);
  if (connection)
    *connection = (struct connection){.socket = socket, .pid = pid, .ingest.process = UNKNOWN};
  else
    close(socket);
  return connection;
}

static const char *name_of(const struct connection *connection, const struct session *session) {
  const struct process *process =
      tables_row(writer_tables(session->writer), TABLE_PROCESSES, connection->ingest.process);
  return process->name;
}

static bool take_hello(struct connection *connection, struct session *session,
                       const struct message *message) {
  const struct hello_message *hello = message->body;
  if (message->type != MESSAGE_HELLO) return false;
  struct process process = {message->text, connection->pid, hello->cupti_version,
                            hello->driver_version, hello->rank};
  connection->ingest.process = writer_append(session->writer, TABLE_PROCESSES, &process);
  return connection->ingest.process != UNKNOWN;
}

static bool take_request(struct connection *connection, struct session *session,
                         const struct request_message *request, const char *symbol,
                         int64_t now_ns) {
  struct scheduler *scheduler = ingest_scheduler(&connection->ingest, session, request->ordinal);
  if (!scheduler || (connection->holding && connection->holding != scheduler)) return false;
  if (!connection->holding)
    connection->hold = (struct launch_hold){.process = connection->ingest.process};
  // The replay policy may have corrected the reason at the hold's first request.
  int64_t reason = connection->holding ? connection->hold.request.reason : request->reason;
  connection->hold.request = *request;
  connection->hold.request.reason = reason;
  connection->hold.request.correlation =
      lost_launches_widen(&connection->ingest.lost, request->correlation);
  if (!connection->holding) {
    if (is_first_launch(request->reason))
      capture_windows_first_launch(&connection->ingest.windows, session);
    replay_policy_begin(&session->replay, &connection->hold, symbol);
    launch_hold_begin(scheduler, &connection->hold, now_ns);
  }
  connection->holding = scheduler;
  connection->awaits_command = true;
  return true;
}

static bool take_resume(struct connection *connection, struct session *session,
                        struct resume_message resume, int64_t now_ns) {
  struct scheduler *scheduler = ingest_scheduler(&connection->ingest, session, resume.ordinal);
  if (!scheduler) return false;
  bool held = connection->holding == scheduler;
  resume.cost_ns = MAX(0, MIN(resume.cost_ns, 60 * SECOND));
  launch_hold_end(scheduler, connection->ingest.process, held ? &connection->hold : NULL, &resume,
                  now_ns);
  if (held) replay_policy_end(&session->replay, scheduler, &connection->hold, &resume, now_ns);
  if (held) connection->holding = NULL;
  return true;
}

// Returns false if the message breaks the protocol, which ends the connection.
static bool take(struct connection *connection, struct session *session,
                 const struct message *message, int64_t now_ns) {
  if (connection->ingest.process == UNKNOWN) return take_hello(connection, session, message);
  switch (message->type) {
  case MESSAGE_REQUEST:
    return take_request(connection, session, message->body, message->text, now_ns);
  case MESSAGE_RESUME:
    return take_resume(connection, session, *(const struct resume_message *)message->body, now_ns);
  case MESSAGE_CUPTI:
    session_offer_cupti(session, message->text,
                        ((const struct cupti_message *)message->body)->version);
    return true;
  case MESSAGE_BYE: connection->said_bye = true; return true;
  default: return ingest_message(&connection->ingest, session, message, now_ns);
  }
}

bool connection_read(struct connection *connection, struct session *session) {
  enum framing_status status = framing_receive(&connection->in, connection->socket, 0);
  if (status == FRAMING_BROKEN) return false;
  int64_t now_ns = clock_steady_ns();

  struct message message;
  while ((status = framing_next(&connection->in, &message)) == FRAMING_DONE)
    if (!take(connection, session, &message, now_ns)) return false;
  return status != FRAMING_BROKEN;
}

// A process that does not read its socket misses messages, and does not make them pile up here.
static void send_to(struct connection *connection, enum message_type type, const void *body) {
  if (framing_send(&connection->out, connection->socket, 0) == FRAMING_DONE &&
      framing_put(&connection->out, type, body, NULL))
    framing_send(&connection->out, connection->socket, 0);
}

void connection_answer(struct connection *connection, struct session *session, int64_t now_ns) {
  if (!connection->holding || !connection->awaits_command) return;
  struct command_message command =
      replay_policy_next(&session->replay, connection->holding, &connection->hold, now_ns);
  connection->awaits_command = command.kind == COMMAND_NONE;
  if (!connection->awaits_command) send_to(connection, MESSAGE_COMMAND, &command);
}

void connection_request_hold(struct connection *connection, int64_t device, bool after_sync) {
  for (int64_t ordinal = 0; ordinal < MAX_DEVICES; ordinal++)
    if (connection->ingest.ordinals[ordinal].name &&
        connection->ingest.ordinals[ordinal].device == device)
      send_to(connection, MESSAGE_HOLD_REQUEST,
              &(struct hold_request_message){ordinal, after_sync});
}

static void note_loss(const struct connection *connection, struct session *session,
                      struct loss loss, int64_t now_ns) {
  // The trace is complete up to the first lost launch. If none is known, it is complete up to the
  // latest call received, because calls are flushed on the same timer as records.
  int64_t complete_ns = loss.launches ? loss.first_ns : connection->ingest.called_ns;
  double complete_seconds = (double)MAX(complete_ns - session->epoch_ns, 0) / SECOND;
  if (connection->ingest.process == UNKNOWN)
    session_note(session, NOTE_LOST, "Process %" PRId64 " started CUDA, but nothing came of it.",
                 connection->pid);
  else if (!connection->said_bye)
    session_note(session, NOTE_LOST,
                 "%s (pid %" PRId64 ") ended at %.1f s without flushing, as after a signal or "
                 "_exit. All that it launched until %.1f s is in the trace.",
                 name_of(connection, session), connection->pid,
                 (double)(now_ns - session->epoch_ns) / SECOND, floor(10 * complete_seconds) / 10);
  else if (loss.launches)
    session_note(
        session, NOTE_LOST,
        "%" PRId64 " launches of %s left no record, from %.1f s on. If the program runs "
        "another profiler, such as torch.profiler, turn that off: CUPTI serves one at a time.",
        loss.launches, name_of(connection, session), floor(10 * complete_seconds) / 10);
}

void connection_free(struct connection *connection, struct session *session) {
  int64_t now_ns = record_clock_ns();
  if (connection->holding) connection->holding->holds--;
  note_loss(connection, session, ingest_finish(&connection->ingest, session, now_ns), now_ns);
  for (size_t device = 0; connection->ingest.process != UNKNOWN && device < session->gpu_count;
       device++)
    scheduler_process_gone(session->gpus[device], connection->ingest.process, clock_steady_ns());
  framing_free(&connection->in);
  framing_free(&connection->out);
  close(connection->socket);
  free(connection);
}
