// The program gets our streams, process group and signal state, as it would from a shell.
#include "collector/process/child.h"

#include "collector/process/group_signals.h"
#include "schema/base/array.h"

#include <errno.h>
#include <fcntl.h>
#include <libgen.h>
#include <poll.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/prctl.h>
#include <sys/signalfd.h>
#include <sys/wait.h>
#include <unistd.h>

static const int forwarded[] = {SIGHUP, SIGINT, SIGQUIT, SIGTERM, SIGUSR1, SIGUSR2, SIGALRM};
static const int stopping[] = {SIGTSTP, SIGTTIN, SIGTTOU};

bool child_prepare(struct child *child, struct error *error) {
  sigset_t taken;
  sigemptyset(&taken);
  sigaddset(&taken, SIGCHLD);
  for (size_t i = 0; i < COUNT_OF(forwarded); i++) sigaddset(&taken, forwarded[i]);
  *child = (struct child){.signals = signalfd(-1, &taken, SFD_CLOEXEC | SFD_NONBLOCK)};
  // A closed standard error or a full quota must give an error, and not end the recording.
  sigaddset(&taken, SIGPIPE);
  sigaddset(&taken, SIGXFSZ);
  for (size_t i = 0; i < COUNT_OF(stopping); i++) sigaddset(&taken, stopping[i]);
  sigprocmask(SIG_BLOCK, &taken, &child->original_mask);
  getrlimit(RLIMIT_NOFILE, &child->original_files);
  child->monitor = group_signals_start();
  // If SIGCHLD were ignored, the program's status would be lost.
  sigaction(SIGCHLD, &(struct sigaction){.sa_handler = SIG_DFL}, &child->original_child_action);
  return child->signals >= 0 || FAIL(error, "cannot watch for signals: %s", strerror(errno));
}

// One message covers both variables, since a tool that sets one sets the other.
static bool claim_variable(const char *name, const char *library) {
  static bool said;
  const char *before = getenv(name);
  if (before && *before && strcmp(before, library) != 0 && !said) {
    fprintf(stderr, "gpucollect: %s named another tool, which is left out of this run\n", name);
    said = true;
  }
  return !setenv(name, library, 1);
}

bool child_find_library(char path[PATH_MAX], struct error *error) {
  char self[PATH_MAX];
  if (!realpath("/proc/self/exe", self))
    return FAIL(error, "cannot read /proc/self/exe: %s", strerror(errno));
  snprintf(path, PATH_MAX, "%s/lib/libgpucollect.so", dirname(dirname(self)));
  return !access(path, R_OK) ||
         FAIL(error, "%s: %s; keep bin/ and lib/ side by side", path, strerror(errno));
}

bool child_set_environment(const char *socket_name, struct error *error) {
  char library[PATH_MAX];
  if (!child_find_library(library, error)) return false;
  return (claim_variable("CUDA_INJECTION64_PATH", library) &&
          claim_variable("NVTX_INJECTION64_PATH", library) &&
          !setenv(ENV_SOCKET, socket_name, 1)) ||
         FAIL_MEMORY(error);
}

int child_start(struct child *child, char *const arguments[], struct error *error) {
  child->arguments = arguments;
  child->input_offset = lseek(STDIN_FILENO, 0, SEEK_CUR);
  // The pipe closes at a successful exec, and otherwise carries the reason.
  int ends[2], failure = 0;
  pid_t pid = pipe2(ends, O_CLOEXEC) ? -1 : fork();
  if (pid < 0) {
    error_set(error, "cannot start a process: %s", strerror(errno));
    return EXIT_OURS;
  }
  if (pid == 0) {
    sigaction(SIGCHLD, &child->original_child_action, nullptr);
    sigprocmask(SIG_SETMASK, &child->original_mask, nullptr);
    setrlimit(RLIMIT_NOFILE, &child->original_files);
    execvp(arguments[0], arguments);
    failure = errno;
    _exit(write(ends[1], &failure, sizeof failure) > 0 ? EXIT_CANNOT_RUN : EXIT_OURS);
  }
  close(ends[1]);
  bool started = read(ends[0], &failure, sizeof failure) <= 0;
  close(ends[0]);
  if (started) {
    child->pid = pid;
    return 0;
  }
  waitpid(pid, nullptr, 0);
  error_set(error, "cannot run %s: %s", arguments[0], strerror(failure));
  return failure == ENOENT ? EXIT_NOT_FOUND : EXIT_CANNOT_RUN;
}

int child_start_again(struct child *child, struct error *error) {
  if (child->input_offset >= 0) lseek(STDIN_FILENO, child->input_offset, SEEK_SET);
  return child_start(child, child->arguments, error);
}

// True if the program got the signal too. A terminal signals its whole foreground group, which
// includes the program unless it has left the group.
static bool has_reached(const struct child *child, const struct signalfd_siginfo *info) {
  bool to_group = group_signals_received(child->monitor, (int)info->ssi_signo);
  return (info->ssi_code == SI_KERNEL && info->ssi_signo != SIGHUP && info->ssi_signo != SIGALRM) ||
         (to_group && getpgid(child->pid) == getpgrp());
}

// Stop signals stay blocked and pending until the program has stopped, which it may decline to do.
// Unblocking them here stops gpucollect too. The kernel drops them if the job is continued first.
static void stop_if_asked(void) {
  sigset_t stops, before;
  sigemptyset(&stops);
  for (size_t i = 0; i < COUNT_OF(stopping); i++) sigaddset(&stops, stopping[i]);
  sigprocmask(SIG_UNBLOCK, &stops, &before);
  sigprocmask(SIG_SETMASK, &before, nullptr);
}

void child_read_signals(struct child *child) {
  for (struct signalfd_siginfo info; read(child->signals, &info, sizeof info) == sizeof info;) {
    if (info.ssi_signo == SIGCHLD) continue;
    child->signalled = true;
    if (!child->pid)
      child->interrupted = true;
    else if (!has_reached(child, &info))
      kill(child->pid, (int)info.ssi_signo);
  }
  for (int status;
       child->pid && waitpid(child->pid, &status, WNOHANG | WUNTRACED | WCONTINUED) > 0;) {
    child->stopped = WIFSTOPPED(status);
    if (child->stopped || WIFCONTINUED(status)) continue;
    child->wait_status = status;
    child->pid = 0;
    // Ignoring a signal drops it, if it is pending.
    for (size_t i = 0; i < COUNT_OF(stopping); i++)
      signal(stopping[i], signal(stopping[i], SIG_IGN));
  }
  if (child->stopped || !child->pid) stop_if_asked();
}

void child_await(struct child *child) {
  while (child->pid) {
    poll(&(struct pollfd){child->signals, POLLIN, 0}, 1, -1);
    child_read_signals(child);
  }
}

int child_status(const struct child *child) {
  int status = child->wait_status;
  return WIFSIGNALED(status) ? 128 + WTERMSIG(status) : WEXITSTATUS(status);
}

void child_mirror_signal(const struct child *child) {
  if (!WIFSIGNALED(child->wait_status)) return;
  int number = WTERMSIG(child->wait_status);
  sigset_t only;
  sigemptyset(&only);
  sigaddset(&only, number);
  prctl(PR_SET_DUMPABLE, 0); // A core of ours would replace the program's.
  signal(number, SIG_DFL);
  sigprocmask(SIG_UNBLOCK, &only, nullptr);
  raise(number);
}
