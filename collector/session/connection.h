// One connected process of the program.
#ifndef COLLECTOR_SESSION_CONNECTION_H
#define COLLECTOR_SESSION_CONNECTION_H

#include "collector/session/ingest.h"

struct client {
  int socket;
  struct wire in, out;
  int64_t pid;
  struct intake intake; // its process is UNKNOWN until it has said hello
  struct hold hold;
  struct turns *holding; // the GPU that `hold` is about, or NULL
  bool awaits_order, said_bye;
};

// Takes the socket over. NULL when memory runs out.
struct client *client_new(int socket, int64_t pid);
// Closes what the process left open, and notes if it may have lost records.
void client_free(struct client *client, struct recording *recording);

// Takes in what has arrived. False once the connection has ended.
bool client_read(struct client *client, struct recording *recording);
// Sends the order that the process is waiting for, if there is one yet. The time is on the
// steady clock.
void client_answer(struct client *client, struct recording *recording, int64_t now_ns);
void client_summon(struct client *client, int64_t device, bool after_sync);

#endif
