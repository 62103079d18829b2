// The launcher's one loop: it serves the program's processes and the samplers, and commits.
#ifndef COLLECTOR_SESSION_EVENT_LOOP_H
#define COLLECTOR_SESSION_EVENT_LOOP_H

#include "collector/cli/output_file.h"
#include "collector/process/child.h"
#include "collector/process/descendants.h"
#include "collector/session/connection.h"

#include <poll.h>

struct server {
  int listener;
  char name[48]; // of the socket
  ARRAY(struct client *) clients;
  ARRAY(struct pollfd) polled;
  // When the program was last seen running, and when it or any process was; on the steady clock.
  int64_t alive_ns, connected_ns;
  int64_t stored_launches;
  struct descendants descendants;
  int descriptor_limit, client_limit; // the descriptors from the second on are kept for our own use
  bool is_full, was_full;             // a connection is waiting for a descriptor; one has waited
  bool unwritable, said_waiting;
};

bool server_open(struct server *server, struct error *error);
void server_close(struct server *server);

// Returns once the trace is committed: when the program and its processes have ended, or the time
// to record has passed.
// If the trace cannot be written, the program still runs to its end.
bool server_run(struct server *server, struct program *program, struct recording *recording,
                struct output *output, struct error *error);

#endif
