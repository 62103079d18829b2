// The outbox and the socket.
#include "collector/inject/connection.h"

#include "collector/protocol/record_clock.h"
#include "schema/base/hashmap.h"

#include <errno.h>
#include <inttypes.h>
#include <pthread.h>
#include <stdarg.h>
#include <stdatomic.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/stat.h>
#include <unistd.h>

#define REFUSAL_TIMEOUT SECOND
enum { OUTBOX_BYTES = 12 << 20, VITAL_BYTES = 1 << 20, SEND_EVERY_BYTES = 128 << 10 };

static pthread_mutex_t outbox_lock = PTHREAD_MUTEX_INITIALIZER;
static struct framing_buffer outbox;
static struct hashmap names;
static int64_t name_count, dropped;

// Taken before outbox_lock.
static pthread_mutex_t send_lock = PTHREAD_MUTEX_INITIALIZER;
static struct framing_buffer sending;
static bool peer_stalled;

static struct framing_buffer inbox;
static int socket_fd = -1;
static ino_t socket_inode;
static _Atomic enum { UNOPENED, OPEN, CLOSED, FORKED } state;
static _Thread_local int64_t thread_id;

// A program may close our descriptor and open something of its own under the same number.
static bool socket_is_ours(void) {
  struct stat now;
  return !fstat(socket_fd, &now) && S_ISSOCK(now.st_mode) && now.st_ino == socket_inode;
}

static void before_fork(void) { pthread_mutex_lock(&outbox_lock); }
static void after_fork(void) { pthread_mutex_unlock(&outbox_lock); }

// A child of a process that has started CUDA cannot use CUDA. One forked earlier starts afresh.
static void in_child(void) {
  if (state == OPEN && socket_is_ours()) close(socket_fd);
  if (state != UNOPENED) state = FORKED;
  outbox.bytes.count = 0;
  if (state == UNOPENED) hashmap_clear(&names);
  name_count = dropped = thread_id = 0;
  after_fork();
}

static void prepare(void) {
  clock_follow_launcher();
  pthread_atfork(before_fork, after_fork, in_child);
}

void connection_prepare(void) {
  static pthread_once_t once = PTHREAD_ONCE_INIT;
  pthread_once(&once, prepare);
}

bool connection_open(const struct hello_message *hello, struct error *error) {
  struct sockaddr_un address;
  socklen_t size = framing_address(&address, getenv(ENV_SOCKET) ?: "");
  struct stat made;
  socket_fd = socket(AF_UNIX, SOCK_STREAM | SOCK_CLOEXEC | SOCK_NONBLOCK, 0);
  const char *fault = NULL;
  bool is_refused = false;
  if (socket_fd < 0 || connect(socket_fd, (struct sockaddr *)&address, size) ||
      fstat(socket_fd, &made) ||
      !framing_put(&sending, MESSAGE_HELLO, hello, program_invocation_short_name))
    fault = strerror(errno);
  else if ((is_refused = !framing_peer_is_trusted(socket_fd, NULL)))
    fault = "it runs as another user";
  else
    socket_inode = made.st_ino;
  // The launcher looks this process up before it hangs up, so that its note can name the cause.
  if (is_refused) framing_receive(&inbox, socket_fd, REFUSAL_TIMEOUT);
  if (fault && socket_fd >= 0) close(socket_fd);
  state = fault ? CLOSED : OPEN;
  return !fault || FAIL(error, "cannot reach the launcher: %s", fault);
}

// The descriptor stays, since another thread may be about to use it.
void connection_close(void) {
  if (atomic_exchange(&state, CLOSED) == OPEN && socket_is_ours()) shutdown(socket_fd, SHUT_RDWR);
}

bool connection_is_open(void) { return state == OPEN; }

bool connection_is_inherited(void) { return state == FORKED; }

static bool put_locked(enum message_type type, const void *body, const char *text) {
  // Turns and the farewell must get through when records no longer do.
  bool vital = type == MESSAGE_RESUME || type == MESSAGE_CAPTURE_WINDOW || type == MESSAGE_BYE;
  bool put = outbox.bytes.count < (vital ? OUTBOX_BYTES + VITAL_BYTES : OUTBOX_BYTES) &&
             framing_put(&outbox, type, body, text);
  dropped += !put;
  return put;
}

bool connection_put(enum message_type type, const void *body, const char *text) {
  if (state == CLOSED || state == FORKED) return false;
  pthread_mutex_lock(&outbox_lock);
  size_t before = outbox.bytes.count / SEND_EVERY_BYTES;
  bool put = put_locked(type, body, text);
  bool due = outbox.bytes.count / SEND_EVERY_BYTES != before;
  pthread_mutex_unlock(&outbox_lock);
  if (due) connection_flush(0);
  return put;
}

void connection_put_all(const struct framing_buffer *messages, int64_t records) {
  if (state == CLOSED || state == FORKED || !records) return;
  pthread_mutex_lock(&outbox_lock);
  if (!messages || outbox.bytes.count + messages->bytes.count > OUTBOX_BYTES ||
      !framing_append(&outbox, messages))
    dropped += records;
  pthread_mutex_unlock(&outbox_lock);
}

void connection_note(enum note_topic topic, const char *format, ...) {
  char text[sizeof(struct error) + 256];
  va_list arguments;
  va_start(arguments, format);
  vsnprintf(text, sizeof text, format, arguments);
  va_end(arguments);
  connection_put(MESSAGE_NOTE, &(struct note_message){topic}, text);
}

void connection_pause(enum pause_reason reason, int64_t start_ns, int64_t end_ns) {
  connection_put(MESSAGE_PAUSE, &(struct pause_record){start_ns, end_ns, .reason = reason}, NULL);
}

int64_t connection_name(const char *name) {
  size_t length = strlen(name);
  pthread_mutex_lock(&outbox_lock);
  int64_t id = hashmap_find(&names, name, length);
  if (id == UNKNOWN && put_locked(MESSAGE_NAME, &(struct name_message){name_count}, name)) {
    id = name_count++;
    hashmap_add(&names, name, length, id); // If this fails, the name is merely sent again.
  }
  pthread_mutex_unlock(&outbox_lock);
  return id;
}

int64_t connection_thread(void) { return thread_id ?: (thread_id = gettid()); }

// Moves the outbox, with a note of anything dropped, into the emptied send buffer.
static void take_outbox(void) {
  pthread_mutex_lock(&outbox_lock);
  struct framing_buffer emptied = sending;
  sending = outbox;
  outbox = emptied;
  int64_t lost = dropped;
  dropped = 0;
  pthread_mutex_unlock(&outbox_lock);
  if (!lost) return;
  char text[128];
  snprintf(text, sizeof text, "%" PRId64 " records were dropped because gpucollect fell behind.",
           lost);
  framing_put(&sending, MESSAGE_NOTE, &(struct note_message){NOTE_LOST}, text);
}

static bool flush_locked(int64_t timeout_ns) {
  // After one wait in vain, nobody waits again until the launcher has caught up.
  int64_t allowed_ns = peer_stalled ? 0 : timeout_ns;
  enum framing_status status =
      socket_is_ours() ? framing_send(&sending, socket_fd, allowed_ns) : FRAMING_BROKEN;
  if (status == FRAMING_DONE) {
    take_outbox();
    status = framing_send(&sending, socket_fd, timeout_ns);
  }
  if (status == FRAMING_BROKEN) state = CLOSED;
  if (status == FRAMING_DONE || timeout_ns) peer_stalled = status != FRAMING_DONE;
  return status == FRAMING_DONE;
}

bool connection_flush(int64_t timeout_ns) {
  if (state != OPEN) return false;
  int saved_errno = errno;
  struct timespec deadline = clock_timespec(clock_steady_ns() + timeout_ns);
  bool flushed = !(timeout_ns ? pthread_mutex_clocklock(&send_lock, CLOCK_MONOTONIC, &deadline)
                              : pthread_mutex_trylock(&send_lock));
  if (flushed) {
    flushed = flush_locked(timeout_ns);
    pthread_mutex_unlock(&send_lock);
  }
  errno = saved_errno;
  return flushed;
}

bool connection_receive(struct message *message, int64_t timeout_ns) {
  enum framing_status status = FRAMING_LATER;
  while (state == OPEN && (status = framing_next(&inbox, message)) == FRAMING_LATER) {
    status = socket_is_ours() ? framing_receive(&inbox, socket_fd, timeout_ns) : FRAMING_BROKEN;
    if (status != FRAMING_DONE) break;
  }
  if (status == FRAMING_BROKEN) state = CLOSED;
  return state == OPEN && status == FRAMING_DONE;
}
