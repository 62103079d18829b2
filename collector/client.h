// One connected process of the program. Nothing that it sends is trusted.
#ifndef COLLECTOR_CLIENT_H
#define COLLECTOR_CLIENT_H

#include "collector/ledger.h"
#include "collector/ranges.h"
#include "collector/recording.h"
#include "collector/replayed.h"

struct client {
  int socket;
  struct wire in, out;
  int64_t pid, process; // the process is UNKNOWN until it has said hello
  ARRAY(int64_t) names; // string ids
  // A device enters the trace only when it is used.
  struct ordinal {
    struct device_message description;
    char *name;
    int64_t device;
    enum partition partition;
  } ordinals[MAX_DEVICES];
  struct ranges ranges;
  struct windows windows;
  struct ledger ledger;
  ARRAY(int64_t) cubins; // their places among the recording's sources
  struct replayed replayed;
  struct hold hold;
  struct turns *holding; // the GPU that `hold` is about, or NULL
  bool awaits_order, said_bye;
  int64_t heard_ns;
};

// Takes the socket over. NULL when memory runs out.
struct client *client_new(int socket, int64_t pid);
// Closes what the process left open, and notes if it may have lost records.
void client_free(struct client *client, struct recording *recording);

// Takes in what has arrived. False once the connection has ended.
bool client_read(struct client *client, struct recording *recording);
// Sends the order that the process is waiting for, if there is one yet.
void client_answer(struct client *client, struct recording *recording, int64_t now_ns);
void client_summon(struct client *client, int64_t device, bool after_sync);

#endif
