// Starts the user's program, forwards signals to it, and passes its exit status on as our own.
#ifndef COLLECTOR_PROCESS_CHILD_H
#define COLLECTOR_PROCESS_CHILD_H

#include "collector/protocol/messages.h"
#include "schema/base/error.h"

#include <limits.h>
#include <signal.h>
#include <sys/resource.h>
#include <sys/types.h>

enum { EXIT_OURS = 125, EXIT_CANNOT_RUN = 126, EXIT_NOT_FOUND = 127 };

struct child {
  pid_t pid;   // 0 before the start and after the end
  int signals; // a descriptor to poll
  sigset_t original_mask;
  struct rlimit original_files;
  struct sigaction original_child_action;
  // `monitor` is the descriptor from group_signals_start.
  int monitor, wait_status;
  char *const *arguments;
  off_t input_offset; // where its standard input stood at the start; negative if that is not a file
  bool stopped;
  bool signalled;   // a signal came while the program ran
  bool interrupted; // a signal came after the program had ended
};

// Takes over the signals that are meant for the program. Call before any process is forked.
bool child_prepare(struct child *child, struct error *error);
// Finds the injected library, which is in ../lib relative to this executable.
bool child_find_library(char path[PATH_MAX], struct error *error);
// Sets the variables that make CUDA and NVTX load the library, and tell it where to connect.
bool child_set_environment(const char *socket_name, struct error *error);
// Returns 0, or the status for gpucollect to exit with.
int child_start(struct child *child, char *const arguments[], struct error *error);
// Starts the program once more, after it has ended. If its input is a file, it reads the same
// again.
int child_start_again(struct child *child, struct error *error);
// Forwards signals, stops when the program is suspended, and notices its end.
void child_read_signals(struct child *child);

// Calls child_read_signals until the program has ended.
void child_await(struct child *child);

// Returns the exit status as a shell would report it.
int child_status(const struct child *child);
// If a signal ended the program, ends this process by the same one.
void child_mirror_signal(const struct child *child);

#endif
