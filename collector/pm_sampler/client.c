// Forks a sampler process and follows its state.
#include "collector/pm_sampler/client.h"

#include "collector/cuda/find_cupti.h"
#include "collector/cuda/loader.h"
#include "collector/pm_sampler/process.h"
#include "collector/process/subprocess.h"
#include "collector/protocol/record_clock.h"

#include <errno.h>
#include <fcntl.h>
#include <signal.h>
#include <stdlib.h>
#include <string.h>
#include <sys/prctl.h>
#include <sys/wait.h>
#include <unistd.h>

// gpucollect has one thread and never loads CUDA, so the child can go on without an exec.
[[noreturn]] static void become_sampler(int socket, pid_t parent, const char *cupti_path) {
  enum { SOCKET_FD = 3 };
  // It must not outlive gpucollect, which holds the GPU's lock on its behalf.
  prctl(PR_SET_PDEATHSIG, SIGKILL);
  int null = open("/dev/null", O_RDWR);
  socket = fcntl(socket, F_DUPFD, SOCKET_FD + 1);
  // NOLINTNEXTLINE(clang-analyzer-unix.StdCLibraryFunctions): dup2 of -1 fails and changes nothing.
  dup2(null, STDIN_FILENO);
  dup2(null, STDOUT_FILENO);
  dup2(socket, SOCKET_FD);
  closefrom(SOCKET_FD + 1);
  if (getppid() == parent) pm_sampler_process_run(SOCKET_FD, cupti_path);
  _exit(0);
}

static void fork_sampler(struct pm_sampler *sampler) {
  int ends[2];
  pid_t parent = getpid();
  if (socketpair(AF_UNIX, SOCK_STREAM | SOCK_CLOEXEC, 0, ends)) {
    error_set(&sampler->failure, "no socket for the sampler: %s", strerror(errno));
    return;
  }
  pid_t pid = fork();
  if (pid == 0) become_sampler(ends[1], parent, sampler->copies->items[sampler->copy].path);
  if (pid < 0) {
    error_set(&sampler->failure, "the sampler could not start: %s", strerror(errno));
    close(ends[0]);
  } else {
    sampler->pid = pid;
    sampler->socket = ends[0];
    sampler->status.state = PM_SAMPLER_OFF;
  }
  close(ends[1]);
}

static bool can_sample(const struct cupti_copies *copies, size_t copy) {
  return copy < copies->count && copies->items[copy].version >= FIRST_CUPTI_WITH_PM_SAMPLING;
}

// The advice is left out where it would only install a release that has been tried.
static void advise_install(const struct cupti_copies *copies, struct error *failure) {
  int best_release = MAX(copies->driver_version, 12090);
  bool installed = copies->pinned;
  for (size_t i = 0; i < copies->count; i++)
    installed |= loader_cupti_release(copies->items[i].version) == best_release;
  if (!installed) find_cupti_advise_install(copies->driver_version, failure);
}

void pm_sampler_start(struct pm_sampler *sampler, const struct cupti_copies *copies) {
  *sampler = PM_SAMPLER_NONE;
  sampler->copies = copies;
  if (can_sample(copies, 0)) {
    fork_sampler(sampler);
  } else if (!copies->count) {
    sampler->failure = copies->failure;
  } else {
    error_set(&sampler->failure, "counters need CUPTI 12.6 or later, and %s is no newer than 12.%d",
              copies->pinned ? "the one in " ENV_CUPTI : "the newest on this machine",
              loader_cupti_minor(copies->items->version));
    advise_install(copies, &sampler->failure);
  }
}

// Call when a sampler has ended by itself. If every copy fails, the newest one's failure is kept.
static void try_next_copy(struct pm_sampler *sampler) {
  if (sampler->is_final || !sampler->failure.text[0]) return;
  struct error first_failure = sampler->copy ? sampler->first_failure : sampler->failure;
  const struct cupti_copies *copies = sampler->copies;
  size_t next = sampler->copy + 1;
  if (can_sample(copies, next)) {
    *sampler = PM_SAMPLER_NONE;
    sampler->copies = copies;
    sampler->copy = next;
    sampler->first_failure = first_failure;
    fork_sampler(sampler);
  } else {
    sampler->failure = first_failure;
    advise_install(copies, &sampler->failure);
  }
}

void pm_sampler_end(struct pm_sampler *sampler) {
  if (sampler->pid > 0) {
    int status = subprocess_kill(sampler->pid);
    if (WIFSIGNALED(status) && WTERMSIG(status) != SIGKILL && !sampler->failure.text[0])
      error_set(&sampler->failure, "the sampler crashed (%s)", strsignal(WTERMSIG(status)));
    close(sampler->socket);
  }
  framing_free(&sampler->in);
  sampler->pid = 0;
  sampler->socket = -1;
  sampler->status.state = PM_SAMPLER_GONE;
}

void pm_sampler_command(struct pm_sampler *sampler, struct pm_command_message command,
                        const char *uuid) {
  struct framing_buffer out = {};
  if (sampler->socket >= 0 && framing_put(&out, MESSAGE_PM_COMMAND, &command, uuid) &&
      framing_send(&out, sampler->socket, 0) == FRAMING_DONE)
    sampler->commands_sent++;
  framing_free(&out);
}

void pm_sampler_request_exit(struct pm_sampler *sampler) {
  sampler->is_final = true;
  if (!sampler->commands_sent)
    pm_sampler_end(sampler);
  else if (sampler->socket >= 0)
    shutdown(sampler->socket, SHUT_WR);
}

const struct sample_record *pm_sampler_next(struct pm_sampler *sampler, int64_t timeout_ns) {
  while (sampler->socket >= 0) {
    struct message message;
    enum framing_status status = framing_next(&sampler->in, &message);
    if (status == FRAMING_LATER) {
      status = framing_receive(&sampler->in, sampler->socket, timeout_ns);
      if (status == FRAMING_LATER) break;
    } else if (status == FRAMING_DONE && message.type == MESSAGE_SAMPLE) {
      sampler->is_final = true;
      return message.body;
    } else if (status == FRAMING_DONE && message.type == MESSAGE_PM_FAILURE) {
      sampler->is_final |= ((const struct pm_failure_message *)message.body)->denied;
      error_set(&sampler->failure, "%s", message.text);
    } else if (status == FRAMING_DONE && message.type == MESSAGE_PM_STATUS) {
      sampler->status = *(const struct pm_status_message *)message.body;
      sampler->started = true;
      sampler->has_sampled |= sampler->status.state != PM_SAMPLER_OFF;
      timeout_ns = 0;
    }
    if (status != FRAMING_BROKEN) continue;
    pm_sampler_end(sampler);
    try_next_copy(sampler);
  }
  return nullptr;
}
