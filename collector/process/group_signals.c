// A signal does not say who else received it. So an idle monitor process sits in the same process
// group, and is asked whether it received the signal too.
#include "collector/process/group_signals.h"

#include "collector/protocol/record_clock.h"

#include <errno.h>
#include <poll.h>
#include <signal.h>
#include <string.h>
#include <sys/prctl.h>
#include <sys/socket.h>
#include <unistd.h>

// A batch scheduler signals a job's processes one by one, so the monitor waits this long.
#define SENDER_TIMEOUT (20 * MILLISECOND)
enum { ANSWER_TIMEOUT_MS = 1000 };

[[noreturn]] static void run_monitor(int socket) {
  // If it kept our name, `pkill gpucollect` would look like a signal to the whole group.
  prctl(PR_SET_NAME, "signal-monitor");
  memset(program_invocation_name, '-', strlen(program_invocation_name));
  dup2(socket, STDIN_FILENO);
  closefrom(STDIN_FILENO + 1);
  struct timespec timeout = clock_timespec(SENDER_TIMEOUT);
  for (int number; read(STDIN_FILENO, &number, sizeof number) == sizeof number;) {
    sigset_t only;
    sigemptyset(&only);
    sigaddset(&only, number);
    char seen = (char)(sigtimedwait(&only, nullptr, &timeout) == number);
    send(STDIN_FILENO, &seen, 1, MSG_NOSIGNAL);
  }
  _exit(0);
}

int group_signals_start(void) {
  int ends[2];
  if (socketpair(AF_UNIX, SOCK_STREAM | SOCK_CLOEXEC, 0, ends)) return -1;
  if (!fork()) run_monitor(ends[1]);
  close(ends[1]);
  return ends[0];
}

bool group_signals_received(int monitor, int signal_number) {
  char seen;
  while (recv(monitor, &seen, 1, MSG_DONTWAIT) > 0) continue; // answers that came too late
  return send(monitor, &signal_number, sizeof signal_number, MSG_NOSIGNAL | MSG_DONTWAIT) > 0 &&
         poll(&(struct pollfd){monitor, POLLIN, 0}, 1, ANSWER_TIMEOUT_MS) > 0 &&
         recv(monitor, &seen, 1, MSG_DONTWAIT) > 0 && seen;
}
