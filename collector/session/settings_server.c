// The child accepts a connection, writes one message to it, and closes it.
#include "collector/session/settings_server.h"

#include "collector/process/subprocess.h"

#include <errno.h>
#include <signal.h>
#include <string.h>
#include <sys/prctl.h>
#include <unistd.h>

#define RETRY_INTERVAL (10 * MILLISECOND)

static void answer(int socket, const struct settings *settings) {
  struct framing_buffer out = {};
  if (framing_peer_is_trusted(socket, nullptr) &&
      framing_put(&out, MESSAGE_SETTINGS, &settings->message, settings->cupti_path))
    framing_send(&out, socket, 0);
  framing_free(&out);
}

// It keeps only the listener open, so it holds on to neither the program's output nor our sockets.
[[noreturn]] static void serve(int listener, pid_t parent, const struct settings *settings) {
  prctl(PR_SET_PDEATHSIG, SIGKILL);
  prctl(PR_SET_NAME, "settings-server");
  dup2(listener, STDIN_FILENO);
  closefrom(STDIN_FILENO + 1);
  while (getppid() == parent) {
    int socket = accept(STDIN_FILENO, nullptr, nullptr);
    if (socket < 0) {
      clock_sleep(RETRY_INTERVAL);
      continue;
    }
    answer(socket, settings);
    close(socket);
  }
  _exit(0);
}

bool settings_server_start(struct settings_server *server, const char *socket_name,
                           const struct settings *settings, struct error *error) {
  struct sockaddr_un address;
  socklen_t size = settings_address(&address, socket_name);
  int listener = socket(AF_UNIX, SOCK_STREAM | SOCK_CLOEXEC, 0);
  bool listening = listener >= 0 && !bind(listener, (struct sockaddr *)&address, size) &&
                   !listen(listener, SOMAXCONN);
  pid_t parent = getpid();
  server->pid = listening ? fork() : -1;
  if (server->pid == 0) serve(listener, parent, settings);
  if (server->pid < 0) error_set(error, "cannot start the settings server: %s", strerror(errno));
  if (listener >= 0) close(listener);
  return server->pid > 0;
}

void settings_server_stop(struct settings_server *server) {
  if (server->pid > 0) subprocess_kill(server->pid);
  server->pid = 0;
}
