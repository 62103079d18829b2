// How the injected library learns what to record. It connects to a second socket beside the run's
// own, reads one message, and is disconnected.
#ifndef COLLECTOR_PROTOCOL_SETTINGS_H
#define COLLECTOR_PROTOCOL_SETTINGS_H

#include "collector/protocol/framing.h"
#include "schema/base/error.h"

#include <limits.h>

struct settings {
  struct settings_message message;
  char cupti_path[PATH_MAX]; // the CUPTI to load if the program has none; empty if none was found
};

// The address at which the run with this socket name serves its settings. Returns its length.
socklen_t settings_address(struct sockaddr_un *address, const char *socket_name);

// Waits 10 s at most. On failure, `settings` is unchanged.
bool settings_fetch(struct settings *settings, const char *socket_name, struct error *error);

#endif
