// Starts the user's program, and stands in for it towards signals and its parent.
#ifndef COLLECTOR_PROCESS_CHILD_H
#define COLLECTOR_PROCESS_CHILD_H

#include "collector/protocol/messages.h"
#include "schema/base/error.h"

#include <limits.h>
#include <signal.h>
#include <sys/types.h>

enum { EXIT_OURS = 125, EXIT_CANNOT_RUN = 126, EXIT_NOT_FOUND = 127 };

struct child {
  pid_t pid;   // 0 before the start and after the end
  int signals; // a descriptor to poll
  sigset_t original_mask;
  struct sigaction original_child_action;
  int monitor, wait_status;
  bool stopped;
  bool interrupted; // a signal asked us to end after the program had
};

// Takes over the signals that are meant for the program. Call before any process is forked.
bool child_prepare(struct child *child, struct error *error);
// The injected library lies in ../lib beside this executable.
bool child_find_library(char path[PATH_MAX], struct error *error);
// Sets the variables that make CUDA and NVTX load the library, and tell it where to connect.
bool child_set_environment(const char *socket_name, struct error *error);
// Returns 0, or the status for gpucollect to exit with.
int child_start(struct child *child, char *const arguments[], struct error *error);
// Forwards signals, stops when the program is suspended, and notices its end.
void child_read_signals(struct child *child);

// Does so until it has ended.
void child_await(struct child *child);

// As a shell would give it.
int child_status(const struct child *child);
// If a signal ended the program, ends this process by the same one.
void child_mirror_signal(const struct child *child);

#endif
