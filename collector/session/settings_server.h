// Sends the run's settings to each process of the program that asks for them.
//
// The process waits for the answer inside cuInit or its first NVTX call, so the server is a child
// process that does nothing else. It answers at once even while gpucollect is committing, is out of
// descriptors, or has finished the trace and only waits for the program.
#ifndef COLLECTOR_SESSION_SETTINGS_SERVER_H
#define COLLECTOR_SESSION_SETTINGS_SERVER_H

#include "collector/protocol/settings.h"

#include <sys/types.h>

// All zeroes is a server that is not running.
struct settings_server {
  pid_t pid;
};

// The socket accepts connections as soon as this returns. The caller must have only one thread.
bool settings_server_start(struct settings_server *server, const char *socket_name,
                           const struct settings *settings, struct error *error);
// The server also ends when gpucollect does.
void settings_server_stop(struct settings_server *server);

#endif
