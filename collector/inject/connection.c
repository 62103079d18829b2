// Queues messages in the outbox, and moves them through the socket without blocking for long.
#include "collector/inject/connection.h"

#include "collector/protocol/record_clock.h"

#include <errno.h>
#include <inttypes.h>
#include <stdarg.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/stat.h>
#include <unistd.h>

#define REFUSAL_TIMEOUT SECOND
enum { OUTBOX_BYTES = 12 << 20, VITAL_BYTES = 1 << 20, SEND_EVERY_BYTES = 128 << 10 };

static thread_local int64_t thread_id;

// A program may close our descriptor and open something of its own under the same number.
static bool socket_is_ours(struct connection *connection) {
  struct stat now;
  return !fstat(connection->socket_fd, &now) && S_ISSOCK(now.st_mode) &&
         now.st_ino == connection->socket_inode;
}

void connection_before_fork(struct connection *connection) {
  pthread_mutex_lock(&connection->outbox_lock);
}
void connection_after_fork(struct connection *connection) {
  pthread_mutex_unlock(&connection->outbox_lock);
}

// A child forked after CUDA has started cannot use CUDA, so it sends nothing. A child forked before
// that starts with an empty outbox, and may open a connection of its own.
void connection_after_fork_in_child(struct connection *connection) {
  if (connection->state == CONNECTION_OPEN && socket_is_ours(connection))
    close(connection->socket_fd);
  if (connection->state != CONNECTION_UNOPENED) connection->state = CONNECTION_FORKED;
  connection->outbox.bytes.count = 0;
  if (connection->state == CONNECTION_UNOPENED) hashmap_clear(&connection->names);
  connection->name_count = connection->dropped = thread_id = 0;
  connection_after_fork(connection);
}

bool connection_open(struct connection *connection, const struct hello_message *hello,
                     struct error *error) {
  struct sockaddr_un address;
  socklen_t size = framing_address(&address, getenv(ENV_SOCKET) ?: "");
  struct stat made;
  connection->socket_fd = socket(AF_UNIX, SOCK_STREAM | SOCK_CLOEXEC | SOCK_NONBLOCK, 0);
  const char *failure = nullptr;
  bool is_refused = false;
  if (connection->socket_fd < 0 ||
      connect(connection->socket_fd, (struct sockaddr *)&address, size) ||
      fstat(connection->socket_fd, &made) ||
      !framing_put(&connection->sending, MESSAGE_HELLO, hello, program_invocation_short_name))
    failure = strerror(errno);
  else if ((is_refused = !framing_peer_is_trusted(connection->socket_fd, nullptr)))
    failure = "it runs as another user";
  else
    connection->socket_inode = made.st_ino;
  // Before it hangs up, gpucollect looks this process up in /proc so that its note can name the
  // cause. Waiting for the hang-up keeps the process alive until then.
  if (is_refused) framing_receive(&connection->inbox, connection->socket_fd, REFUSAL_TIMEOUT);
  if (failure && connection->socket_fd >= 0) close(connection->socket_fd);
  connection->state = failure ? CONNECTION_CLOSED : CONNECTION_OPEN;
  return !failure || FAIL(error, "cannot reach gpucollect: %s", failure);
}

// The descriptor is left open, since another thread may be about to use it.
void connection_close(struct connection *connection) {
  if (atomic_exchange(&connection->state, CONNECTION_CLOSED) == CONNECTION_OPEN &&
      socket_is_ours(connection))
    shutdown(connection->socket_fd, SHUT_RDWR);
}

bool connection_is_open(struct connection *connection) {
  return connection->state == CONNECTION_OPEN;
}

bool connection_is_inherited(struct connection *connection) {
  return connection->state == CONNECTION_FORKED;
}

static bool put_locked(struct connection *connection, enum message_type type, const void *body,
                       const char *text) {
  // The scheduler and the trace's completeness depend on these, so they have extra room in the
  // outbox.
  bool vital = type == MESSAGE_RESUME || type == MESSAGE_CAPTURE_WINDOW || type == MESSAGE_BYE;
  bool put = connection->outbox.bytes.count < (vital ? OUTBOX_BYTES + VITAL_BYTES : OUTBOX_BYTES) &&
             framing_put(&connection->outbox, type, body, text);
  connection->dropped += !put;
  return put;
}

bool connection_put(struct connection *connection, enum message_type type, const void *body,
                    const char *text) {
  if (connection->state == CONNECTION_CLOSED || connection->state == CONNECTION_FORKED)
    return false;
  pthread_mutex_lock(&connection->outbox_lock);
  size_t before = connection->outbox.bytes.count / SEND_EVERY_BYTES;
  bool put = put_locked(connection, type, body, text);
  bool due = connection->outbox.bytes.count / SEND_EVERY_BYTES != before;
  pthread_mutex_unlock(&connection->outbox_lock);
  if (due) connection_flush(connection, 0);
  return put;
}

void connection_put_all(struct connection *connection, const struct framing_buffer *messages,
                        int64_t records) {
  if (connection->state == CONNECTION_CLOSED || connection->state == CONNECTION_FORKED || !records)
    return;
  pthread_mutex_lock(&connection->outbox_lock);
  if (!messages || connection->outbox.bytes.count + messages->bytes.count > OUTBOX_BYTES ||
      !framing_append(&connection->outbox, messages))
    connection->dropped += records;
  pthread_mutex_unlock(&connection->outbox_lock);
}

void connection_note(struct connection *connection, enum note_topic topic, const char *format,
                     ...) {
  char text[sizeof(struct error) + 256];
  va_list arguments;
  va_start(arguments, format);
  vsnprintf(text, sizeof text, format, arguments);
  va_end(arguments);
  connection_put(connection, MESSAGE_NOTE, &(struct note_message){topic}, text);
}

void connection_pause(struct connection *connection, enum pause_reason reason, int64_t start_ns,
                      int64_t end_ns) {
  connection_put(connection, MESSAGE_PAUSE,
                 &(struct pause_record){start_ns, end_ns, .reason = reason}, nullptr);
}

int64_t connection_name(struct connection *connection, const char *name) {
  size_t length = strlen(name);
  pthread_mutex_lock(&connection->outbox_lock);
  int64_t id = hashmap_find(&connection->names, name, length);
  if (id == UNKNOWN &&
      put_locked(connection, MESSAGE_NAME, &(struct name_message){connection->name_count}, name)) {
    id = connection->name_count++;
    // If this fails, the name is only sent again.
    hashmap_add(&connection->names, name, length, id);
  }
  pthread_mutex_unlock(&connection->outbox_lock);
  return id;
}

int64_t connection_thread(void) { return thread_id ?: (thread_id = gettid()); }

// Moves the outbox, with a note of anything dropped, into the emptied send buffer.
static void take_outbox(struct connection *connection) {
  pthread_mutex_lock(&connection->outbox_lock);
  struct framing_buffer emptied = connection->sending;
  connection->sending = connection->outbox;
  connection->outbox = emptied;
  int64_t lost = connection->dropped;
  connection->dropped = 0;
  pthread_mutex_unlock(&connection->outbox_lock);
  if (!lost) return;
  char text[128];
  snprintf(text, sizeof text, "%" PRId64 " records were dropped because gpucollect fell behind.",
           lost);
  framing_put(&connection->sending, MESSAGE_NOTE, &(struct note_message){NOTE_LOST}, text);
}

static bool flush_locked(struct connection *connection, int64_t timeout_ns) {
  // After a send has timed out, no thread waits again until gpucollect has caught up.
  int64_t allowed_ns = connection->peer_stalled ? 0 : timeout_ns;
  enum framing_status status =
      socket_is_ours(connection)
          ? framing_send(&connection->sending, connection->socket_fd, allowed_ns)
          : FRAMING_BROKEN;
  if (status == FRAMING_DONE) {
    take_outbox(connection);
    status = framing_send(&connection->sending, connection->socket_fd, timeout_ns);
  }
  if (status == FRAMING_BROKEN) connection->state = CONNECTION_CLOSED;
  if (status == FRAMING_DONE || timeout_ns) connection->peer_stalled = status != FRAMING_DONE;
  return status == FRAMING_DONE;
}

bool connection_flush(struct connection *connection, int64_t timeout_ns) {
  if (connection->state != CONNECTION_OPEN) return false;
  int saved_errno = errno;
  struct timespec deadline = clock_timespec(deadline_after(timeout_ns).monotonic_ns);
  bool flushed =
      !(timeout_ns ? pthread_mutex_clocklock(&connection->send_lock, CLOCK_MONOTONIC, &deadline)
                   : pthread_mutex_trylock(&connection->send_lock));
  if (flushed) {
    flushed = flush_locked(connection, timeout_ns);
    pthread_mutex_unlock(&connection->send_lock);
  }
  errno = saved_errno;
  return flushed;
}

bool connection_receive(struct connection *connection, struct message *message,
                        int64_t timeout_ns) {
  enum framing_status status = FRAMING_LATER;
  while (connection->state == CONNECTION_OPEN &&
         (status = framing_next(&connection->inbox, message)) == FRAMING_LATER) {
    status = socket_is_ours(connection)
                 ? framing_receive(&connection->inbox, connection->socket_fd, timeout_ns)
                 : FRAMING_BROKEN;
    if (status != FRAMING_DONE) break;
  }
  if (status == FRAMING_BROKEN) connection->state = CONNECTION_CLOSED;
  return connection->state == CONNECTION_OPEN && status == FRAMING_DONE;
}
