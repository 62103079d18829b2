// The library's side of the exchange. session/settings_server.c is gpucollect's side.
#include "collector/protocol/settings.h"

#include <errno.h>
#include <stdio.h>
#include <string.h>
#include <unistd.h>

#define FETCH_TIMEOUT (10 * SECOND)

socklen_t settings_address(struct sockaddr_un *address, const char *socket_name) {
  char name[sizeof address->sun_path];
  snprintf(name, sizeof name, "%s/settings", socket_name);
  return framing_address(address, name);
}

static bool receive_settings(struct settings *settings, int socket) {
  struct framing_buffer in = {};
  struct message message;
  bool received = framing_await(&in, socket, &message, FETCH_TIMEOUT) == FRAMING_DONE &&
                  message.type == MESSAGE_SETTINGS;
  if (received) {
    settings->message = *(const struct settings_message *)message.body;
    snprintf(settings->cupti_path, sizeof settings->cupti_path, "%s", message.text);
  }
  framing_free(&in);
  return received;
}

bool settings_fetch(struct settings *settings, const char *socket_name, struct error *error) {
  struct sockaddr_un address;
  socklen_t size = settings_address(&address, socket_name);
  int own = socket(AF_UNIX, SOCK_STREAM | SOCK_CLOEXEC | SOCK_NONBLOCK, 0);
  const char *cause = nullptr;
  if (own < 0 || connect(own, (struct sockaddr *)&address, size)) cause = strerror(errno);
  // The settings name a library to load, so another user must not be able to supply them.
  else if (!framing_peer_is_trusted(own, nullptr))
    cause = "it runs as another user";
  else if (!receive_settings(settings, own))
    cause = "it did not answer";
  if (own >= 0) close(own);
  return !cause || FAIL(error, "no settings came from gpucollect (%s)", cause);
}
