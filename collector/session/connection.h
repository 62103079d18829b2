// One connected process of the program.
#ifndef COLLECTOR_SESSION_CONNECTION_H
#define COLLECTOR_SESSION_CONNECTION_H

#include "collector/session/ingest.h"

struct connection {
  int socket;
  struct framing_buffer in, out;
  int64_t pid;
  struct ingest ingest; // its process is UNKNOWN until it has said hello
  struct launch_hold hold;
  struct scheduler *holding; // the scheduler of the GPU that `hold` is on, or NULL
  bool awaits_command, said_bye;
};

// Takes ownership of the socket. Returns NULL when memory runs out.
struct connection *connection_new(int socket, int64_t pid);
// Closes what the process left open, and notes if it may have lost records.
void connection_free(struct connection *connection, struct session *session);

// Handles the messages that have arrived. Returns false once the connection has ended.
bool connection_read(struct connection *connection, struct session *session);
// Sends the command that the process is waiting for, if the scheduler has decided on one. The time
// is on the monotonic clock.
void connection_answer(struct connection *connection, struct session *session, int64_t now_ns);
void connection_request_hold(struct connection *connection, int64_t device, bool after_sync);

#endif
