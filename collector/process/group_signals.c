// A signal does not say whom else it went to, so the witness is an idle process in the same group.
#include "collector/process/group_signals.h"

#include "collector/protocol/record_clock.h"

#include <errno.h>
#include <poll.h>
#include <signal.h>
#include <string.h>
#include <sys/prctl.h>
#include <sys/socket.h>
#include <unistd.h>

// A scheduler signals a job's processes one by one.
#define SENDER_PATIENCE (20 * MILLISECOND)
enum { ANSWER_PATIENCE_MS = 1000 };

static _Noreturn void bear_witness(int socket) {
  // Under our name, pkill gpucollect would seem to have signalled the group.
  prctl(PR_SET_NAME, "signal-witness");
  memset(program_invocation_name, '-', strlen(program_invocation_name));
  dup2(socket, STDIN_FILENO);
  closefrom(STDIN_FILENO + 1);
  struct timespec patience = clock_timespec(SENDER_PATIENCE);
  for (int number; read(STDIN_FILENO, &number, sizeof number) == sizeof number;) {
    sigset_t only;
    sigemptyset(&only);
    sigaddset(&only, number);
    char seen = (char)(sigtimedwait(&only, NULL, &patience) == number);
    send(STDIN_FILENO, &seen, 1, MSG_NOSIGNAL);
  }
  _exit(0);
}

int witness_start(void) {
  int ends[2];
  if (socketpair(AF_UNIX, SOCK_STREAM | SOCK_CLOEXEC, 0, ends)) return -1;
  if (!fork()) bear_witness(ends[1]);
  close(ends[1]);
  return ends[0];
}

bool witness_saw(int witness, int signal_number) {
  char seen;
  while (recv(witness, &seen, 1, MSG_DONTWAIT) > 0) continue; // answers that came too late
  return send(witness, &signal_number, sizeof signal_number, MSG_NOSIGNAL | MSG_DONTWAIT) > 0 &&
         poll(&(struct pollfd){witness, POLLIN, 0}, 1, ANSWER_PATIENCE_MS) > 0 &&
         recv(witness, &seen, 1, MSG_DONTWAIT) > 0 && seen;
}
