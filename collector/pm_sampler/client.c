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

// The launcher has one thread and never loads CUDA, so the child can go on without an exec.
static _Noreturn void become_sampler(int socket, pid_t launcher, const char *cupti_path) {
  enum { SOCKET_FD = 3 };
  // It must not outlive the launcher, whose lock is what entitles it to the counters.
  prctl(PR_SET_PDEATHSIG, SIGKILL);
  int null = open("/dev/null", O_RDWR);
  socket = fcntl(socket, F_DUPFD, SOCKET_FD + 1);
  dup2(null, STDIN_FILENO);
  dup2(null, STDOUT_FILENO);
  dup2(socket, SOCKET_FD);
  closefrom(SOCKET_FD + 1);
  if (getppid() == launcher) service_run(SOCKET_FD, cupti_path);
  _exit(0);
}

static void fork_sampler(struct sampler *sampler) {
  int ends[2];
  pid_t launcher = getpid();
  if (socketpair(AF_UNIX, SOCK_STREAM | SOCK_CLOEXEC, 0, ends)) {
    error_set(&sampler->failure, "no socket for the sampler: %s", strerror(errno));
    return;
  }
  pid_t pid = fork();
  if (pid == 0) become_sampler(ends[1], launcher, sampler->copies->items[sampler->copy].path);
  if (pid < 0) {
    error_set(&sampler->failure, "the sampler could not start: %s", strerror(errno));
    close(ends[0]);
  } else {
    sampler->pid = pid;
    sampler->socket = ends[0];
    sampler->status.state = SAMPLER_OFF;
  }
  close(ends[1]);
}

static bool can_sample(const struct cupti_copies *copies, size_t copy) {
  return copy < copies->count && copies->items[copy].version >= FIRST_CUPTI_WITH_COUNTERS;
}

// The advice is left out where it would only install a release that has been tried.
static void advise_install(const struct cupti_copies *copies, struct error *failure) {
  int best_release = MAX(copies->driver_version, 12090);
  bool installed = copies->pinned;
  for (size_t i = 0; i < copies->count; i++)
    installed |= nvidia_cupti_release(copies->items[i].version) == best_release;
  if (!installed) locate_advise_install(copies->driver_version, failure);
}

void sampler_start(struct sampler *sampler, const struct cupti_copies *copies) {
  *sampler = SAMPLER_NONE;
  sampler->copies = copies;
  if (can_sample(copies, 0)) {
    fork_sampler(sampler);
  } else if (!copies->count) {
    sampler->failure = copies->failure;
  } else {
    error_set(&sampler->failure, "counters need CUPTI 12.6 or later, and %s is no newer than 12.%d",
              copies->pinned ? "the one in " ENV_CUPTI : "the newest on this machine",
              nvidia_cupti_minor(copies->items->version));
    advise_install(copies, &sampler->failure);
  }
}

// For a sampler that has ended by itself. The failure that is kept is that of the newest copy.
static void try_next_copy(struct sampler *sampler) {
  if (sampler->is_final || !sampler->failure.text[0]) return;
  struct error first_failure = sampler->copy ? sampler->first_failure : sampler->failure;
  const struct cupti_copies *copies = sampler->copies;
  size_t next = sampler->copy + 1;
  if (can_sample(copies, next)) {
    *sampler = SAMPLER_NONE;
    sampler->copies = copies;
    sampler->copy = next;
    sampler->first_failure = first_failure;
    fork_sampler(sampler);
  } else {
    sampler->failure = first_failure;
    advise_install(copies, &sampler->failure);
  }
}

void sampler_end(struct sampler *sampler) {
  if (sampler->pid > 0) {
    int status = subprocess_kill(sampler->pid);
    if (WIFSIGNALED(status) && WTERMSIG(status) != SIGKILL && !sampler->failure.text[0])
      error_set(&sampler->failure, "the sampler crashed (%s)", strsignal(WTERMSIG(status)));
    close(sampler->socket);
  }
  wire_free(&sampler->in);
  sampler->pid = 0;
  sampler->socket = -1;
  sampler->status.state = SAMPLER_GONE;
}

void sampler_command(struct sampler *sampler, enum sampler_verb verb, int64_t interval_ns,
                     const char *uuid) {
  struct wire out = {0};
  if (sampler->socket >= 0 &&
      wire_put(&out, MESSAGE_COMMAND, &(struct command_message){verb, interval_ns}, uuid) &&
      wire_send(&out, sampler->socket, 0) == WIRE_DONE)
    sampler->commands_sent++;
  wire_free(&out);
}

void sampler_dismiss(struct sampler *sampler) {
  sampler->is_final = true;
  if (!sampler->commands_sent)
    sampler_end(sampler);
  else if (sampler->socket >= 0)
    shutdown(sampler->socket, SHUT_WR);
}

const struct sample_record *sampler_next(struct sampler *sampler, int64_t patience_ns) {
  while (sampler->socket >= 0) {
    struct message message;
    enum wire_status status = wire_next(&sampler->in, &message);
    if (status == WIRE_LATER) {
      status = wire_receive(&sampler->in, sampler->socket, patience_ns);
      if (status == WIRE_LATER) break;
    } else if (status == WIRE_DONE && message.type == MESSAGE_SAMPLE) {
      sampler->is_final = true;
      return message.body;
    } else if (status == WIRE_DONE && message.type == MESSAGE_FAILURE) {
      sampler->is_final |= ((const struct failure_message *)message.body)->denied;
      error_set(&sampler->failure, "%s", message.text);
    } else if (status == WIRE_DONE && message.type == MESSAGE_STATUS) {
      sampler->status = *(const struct status_message *)message.body;
      sampler->started = true;
      sampler->has_sampled |= sampler->status.state != SAMPLER_OFF;
      patience_ns = 0;
    }
    if (status != WIRE_BROKEN) continue;
    sampler_end(sampler);
    try_next_copy(sampler);
  }
  return NULL;
}
