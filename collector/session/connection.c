// Reads a process's socket, passes its requests to the scheduler, and notes how it ended.
#include "collector/session/connection.h"

#include "collector/session/second_run.h"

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
  // A process of the second run gets no row, and so a number that no row has.
  connection->ingest.process = is_second_run(session)
                                   ? INT32_MAX + connection->pid
                                   : writer_append(session->writer, TABLE_PROCESSES, &process);
  return connection->ingest.process != UNKNOWN;
}

static bool take_request(struct connection *connection, struct session *session,
                         const struct request_message *request, const char *symbol,
                         int64_t now_ns) {
  struct gpu *gpu = ingest_gpu(&connection->ingest, session, request->ordinal);
  if (!gpu || (connection->holding && connection->holding != gpu) ||
      (uint64_t)request->reason > HOLD_SPACING)
    return false;
  int64_t process = connection->ingest.process;
  if (!connection->holding) {
    if (is_first_launch(request->reason))
      capture_windows_first_launch(&connection->ingest.windows, session);
    connection->attempt = replay_policy_begin(&session->replay, process, request, symbol);
    connection->last_command = COMMAND_NONE;
  }
  connection->holding = gpu;
  replay_policy_check(&session->replay, &connection->attempt, request, now_ns);
  struct scheduler_event event = {ON_REQUEST, process,
                                  .request = {*request, connection->attempt.goal}};
  event.request.message.reason = connection->attempt.reason;
  event.request.message.correlation =
      lost_launches_widen(&connection->ingest.lost, request->correlation);
  gpu_tell(gpu, &event, now_ns);
  return true;
}

static bool take_resume(struct connection *connection, struct session *session,
                        struct resume_message resume, int64_t now_ns) {
  struct gpu *gpu = ingest_gpu(&connection->ingest, session, resume.ordinal);
  if (!gpu) return false;
  resume.cost_ns = MAX(0, MIN(resume.cost_ns, 60 * SECOND));
  gpu_tell(gpu, &(struct scheduler_event){ON_RESUME, connection->ingest.process, .resume = resume},
           now_ns);
  if (connection->holding != gpu) return true;
  if (!pm_sampler_is_gone(&gpu->sampler))
    replay_policy_end(&session->replay, &connection->attempt, connection->last_command,
                      resume.succeeded, now_ns);
  connection->holding = nullptr;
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
  default:
    return (is_second_run(session) && !second_run_wants(message)) ||
           ingest_message(&connection->ingest, session, message, now_ns);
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
      framing_put(&connection->out, type, body, nullptr))
    framing_send(&connection->out, connection->socket, 0);
}

void connection_send(struct connection *connection, int64_t device, const struct actions *actions) {
  if (actions->send == SEND_COMMAND) {
    connection->last_command = (enum command_kind)actions->command.kind;
    send_to(connection, MESSAGE_COMMAND, &actions->command);
    return;
  }
  for (int64_t ordinal = 0; ordinal < MAX_DEVICES; ordinal++)
    if (connection->ingest.ordinals[ordinal].name &&
        connection->ingest.ordinals[ordinal].device == device)
      send_to(connection, MESSAGE_HOLD_REQUEST,
              &(struct hold_request_message){ordinal, actions->after_sync});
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
  struct loss loss = ingest_finish(&connection->ingest, session, now_ns);
  if (!is_second_run(session)) note_loss(connection, session, loss, now_ns);
  if (connection->ingest.process != UNKNOWN)
    session_tell_all(session,
                     &(struct scheduler_event){ON_PROCESS_GONE, connection->ingest.process});
  framing_free(&connection->in);
  framing_free(&connection->out);
  close(connection->socket);
  free(connection);
}
