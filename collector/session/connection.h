// One connected process of the program.
#ifndef COLLECTOR_SESSION_CONNECTION_H
#define COLLECTOR_SESSION_CONNECTION_H

#include "collector/session/ingest.h"

struct connection {
  int socket;
  struct framing_buffer in, out;
  int64_t pid;
  struct ingest ingest; // its process is UNKNOWN until it has said hello
  struct gpu *holding;  // the GPU on which one of its launches is held, or nullptr
  struct replay_attempt attempt;
  enum command_kind last_command;
  bool said_bye;
};

// Takes ownership of the socket. Returns nullptr when memory runs out.
struct connection *connection_new(int socket, int64_t pid);
// Closes what the process left open, and notes if it may have lost records.
void connection_free(struct connection *connection, struct session *session);

// Handles the messages that have arrived. Returns false once the connection has ended.
bool connection_read(struct connection *connection, struct session *session);
// Sends the command or the hold request that a device's scheduler has chosen for this process.
void connection_send(struct connection *connection, int64_t device, const struct actions *actions);

#endif
