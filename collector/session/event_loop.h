// gpucollect's event loop. It serves the program's processes and the PM samplers, and commits the
// trace.
#ifndef COLLECTOR_SESSION_EVENT_LOOP_H
#define COLLECTOR_SESSION_EVENT_LOOP_H

#include "collector/cli/output_file.h"
#include "collector/process/child.h"
#include "collector/process/descendants.h"
#include "collector/session/connection.h"

#include <poll.h>

struct event_loop {
  int listener;
  char name[48]; // of the socket
  ARRAY(struct connection *) connections;
  ARRAY(struct pollfd) polled;
  // Once the program has ended: when to say that we are waiting, and when to stop waiting for
  // descendants that have not connected.
  struct deadline notice_deadline, orphan_deadline;
  int64_t stored_launches;
  struct descendants descendants;
  int descriptor_limit;
  int connection_limit;   // descriptors from this one up are reserved for gpucollect's own use
  bool is_full, was_full; // a connection is waiting for a descriptor now, or ever has
  bool unwritable, said_waiting;
};

bool event_loop_open(struct event_loop *loop, struct error *error);
void event_loop_close(struct event_loop *loop);

// Returns once the trace is committed: when the program and its processes have ended, or the time
// to record has passed.
// If the trace cannot be written, the program still runs to its end.
bool event_loop_run(struct event_loop *loop, struct child *child, struct session *session,
                    struct output_file *output, struct error *error);

#endif
