// This process's connection to the launcher. Any thread may put and flush.
// Messages wait in a bounded outbox, from before the connection is made; what does not fit is
// dropped and counted. A launcher that stalls or dies never blocks the program for long.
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
// False before connection_open, once the launcher is gone, and in a forked child.
bool connection_is_open(struct connection *connection);
// This process was forked from one that is attached, and has its state but not its threads.
bool connection_is_inherited(struct connection *connection);

bool connection_put(struct connection *connection, enum message_type type, const void *body,
                    const char *text);
// Puts all or none, with nothing in between. If none, or if `messages` is NULL, `records` are lost.
void connection_put_all(struct connection *connection, const struct framing_buffer *messages,
                        int64_t records);
void connection_note(struct connection *connection, enum note_topic topic, const char *format, ...)
    __attribute__((format(printf, 3, 4)));
void connection_pause(struct connection *connection, enum pause_reason reason, int64_t start_ns,
                      int64_t end_ns);
// The id by which the launcher knows `name`, or UNKNOWN if it could not be sent.
int64_t connection_name(struct connection *connection, const char *name);
int64_t connection_thread(void);

// True once everything put so far is sent.
bool connection_flush(struct connection *connection, int64_t timeout_ns);
// One thread at a time may receive.
bool connection_receive(struct connection *connection, struct message *message, int64_t timeout_ns);

#endif
