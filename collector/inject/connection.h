// This process's connection to gpucollect. Any thread may queue and flush messages.
//
// Messages wait in a bounded outbox, even before the connection is open. Those that do not fit are
// dropped and counted, so a gpucollect that stalls or dies never blocks the program for long.
#ifndef COLLECTOR_INJECT_CONNECTION_H
#define COLLECTOR_INJECT_CONNECTION_H

#include "collector/protocol/framing.h"
#include "schema/base/error.h"
#include "schema/base/hashmap.h"

#include <pthread.h>
#include <stdatomic.h>

// The owner initializes the two mutexes. The rest starts as zeroes.
struct connection {
  _Atomic enum { CONNECTION_UNOPENED, CONNECTION_OPEN, CONNECTION_CLOSED, CONNECTION_FORKED } state;
  int socket_fd;
  ino_t socket_inode;
  struct framing_buffer inbox;

  pthread_mutex_t outbox_lock; // guards the members of this group
  struct framing_buffer outbox;
  struct hashmap names;
  int64_t name_count, dropped;

  pthread_mutex_t send_lock; // guards the members of this group, and is taken before outbox_lock
  struct framing_buffer sending;
  bool peer_stalled; // gpucollect let a send time out, and has not caught up since
};

// The three handlers for pthread_atfork. Register them before anything else here is called.
void connection_before_fork(struct connection *connection);
void connection_after_fork(struct connection *connection);
void connection_after_fork_in_child(struct connection *connection);

// Connects to the socket that the environment names, and queues `hello` as the first message.
bool connection_open(struct connection *connection, const struct hello_message *hello,
                     struct error *error);
void connection_close(struct connection *connection);
// False before connection_open, after gpucollect has gone, and in a forked child.
bool connection_is_open(struct connection *connection);
// True in a child forked after the library started. It has the library's state but not its thread.
bool connection_is_inherited(struct connection *connection);

// Queues one message. `text` may be nullptr. Returns false if the message was dropped.
bool connection_put(struct connection *connection, enum message_type type, const void *body,
                    const char *text);
// Queues all of `messages` with nothing in between, or none of them. If none are queued, or if
// `messages` is nullptr, `records` is added to the count of dropped records.
void connection_put_all(struct connection *connection, const struct framing_buffer *messages,
                        int64_t records);
// Queues a note for the trace.
[[gnu::format(printf, 3, 4)]] void connection_note(struct connection *connection,
                                                   enum note_topic topic, const char *format, ...);
// Records an interval in which the profiler kept the program waiting.
void connection_pause(struct connection *connection, enum pause_reason reason, int64_t start_ns,
                      int64_t end_ns);
// Returns the id of `name`, and sends the name on first use. Returns UNKNOWN if it cannot be sent.
int64_t connection_name(struct connection *connection, const char *name);
// Returns the id of the calling thread.
int64_t connection_thread(void);

// Returns true if everything queued so far has been sent. It preserves errno.
bool connection_flush(struct connection *connection, int64_t timeout_ns);
// Returns false if no message comes within the timeout. Only one thread at a time may call it.
bool connection_receive(struct connection *connection, struct message *message, int64_t timeout_ns);

#endif
