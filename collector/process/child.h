// Starts the user's program, and stands in for it towards signals and its parent.
#ifndef COLLECTOR_PROCESS_CHILD_H
#define COLLECTOR_PROCESS_CHILD_H

#include "collector/protocol/messages.h"
#include "schema/base/error.h"

#include <limits.h>
#include <signal.h>
#include <sys/types.h>

enum { EXIT_OURS = 125, EXIT_CANNOT_RUN = 126, EXIT_NOT_FOUND = 127 };

struct program {
  pid_t pid;   // 0 before the start and after the end
  int signals; // a descriptor to poll
  sigset_t original_mask;
  struct sigaction original_child_action;
  int witness, wait_status;
  bool stopped;
  bool interrupted; // a signal asked us to end after the program had
};

// Takes over the signals that are meant for the program. Call before any process is forked.
bool program_prepare(struct program *program, struct error *error);
// The injected library lies in ../lib beside this executable.
bool program_find_library(char path[PATH_MAX], struct error *error);
// Sets the variables that load it. `plan` is NULL if the whole run is to be traced.
bool program_set_environment(const char *socket_name, const char *mode,
                             const struct window_plan *plan, struct error *error);
// Returns 0, or the status for gpucollect to exit with.
int program_start(struct program *program, char *const arguments[], struct error *error);
// Forwards signals, stops when the program is suspended, and notices its end.
void program_read_signals(struct program *program);

// Does so until it has ended.
void program_await(struct program *program);

// As a shell would give it.
int program_status(const struct program *program);
// If a signal ended the program, ends this process by the same one.
void program_mirror_signal(const struct program *program);

#endif
