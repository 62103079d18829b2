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
  struct scheduler *holding; // the GPU that `hold` is about, or NULL
  bool awaits_command, said_bye;
};

// Takes the socket over. NULL when memory runs out.
struct connection *connection_new(int socket, int64_t pid);
// Closes what the process left open, and notes if it may have lost records.
void connection_free(struct connection *connection, struct session *session);

// Takes in what has arrived. False once the connection has ended.
bool connection_read(struct connection *connection, struct session *session);
// Sends the order that the process is waiting for, if there is one yet. The time is on the
// steady clock.
void connection_answer(struct connection *connection, struct session *session, int64_t now_ns);
void connection_request_hold(struct connection *connection, int64_t device, bool after_sync);

#endif
