// The parent enforces the timeout. An alarm in the child would not work, since the child inherits
// our blocked signals.
#include "collector/process/subprocess.h"

#include "collector/protocol/record_clock.h"
#include "schema/base/array.h"

#include <signal.h>
#include <sys/mman.h>
#include <sys/prctl.h>
#include <sys/resource.h>
#include <sys/wait.h>
#include <unistd.h>

#define DEATH_TIMEOUT (5 * SECOND)
#define SHORTEST_POLL (100 * MICROSECOND)
#define LONGEST_POLL (20 * MILLISECOND)

// False if the child is still there at the timeout.
static bool reap(pid_t child, int64_t timeout_ns, int *status) {
  struct deadline deadline = deadline_after(timeout_ns);
  while (waitpid(child, status, WNOHANG) == 0) {
    if (deadline_passed(deadline)) return false;
    int64_t waited_ns = timeout_ns - deadline_left_ns(deadline);
    clock_sleep(MIN(SHORTEST_POLL + waited_ns / 16, LONGEST_POLL));
  }
  return true;
}

int subprocess_kill(pid_t child) {
  int status = 0;
  kill(child, SIGKILL);
  reap(child, DEATH_TIMEOUT, &status);
  return status;
}

bool subprocess_run(bool (*work)(void *context), void *context, int64_t timeout_ns) {
  pid_t parent = getpid(), child = fork();
  if (child == 0) {
    prctl(PR_SET_PDEATHSIG, SIGKILL);
    // A core file of ours would be taken for the program's, and could replace it.
    setrlimit(RLIMIT_CORE, &(struct rlimit){});
    _exit(getppid() != parent || !work(context));
  }
  int status = -1;
  if (child > 0 && !reap(child, timeout_ns, &status)) subprocess_kill(child);
  return status == 0;
}

void *subprocess_share(size_t size) {
  void *memory = mmap(nullptr, size, PROT_READ | PROT_WRITE, MAP_SHARED | MAP_ANONYMOUS, -1, 0);
  return memory == MAP_FAILED ? nullptr : memory;
}
