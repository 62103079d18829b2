// Runs work that may crash or hang in a child process, and waits for it within a time limit.
#ifndef COLLECTOR_PROCESS_SUBPROCESS_H
#define COLLECTOR_PROCESS_SUBPROCESS_H

#include <stdint.h>
#include <sys/types.h>

// Calls `work` in a child, which is killed at the timeout. True if it returned true in time.
// Results come back through memory from subprocess_share. The caller must have only one thread.
bool subprocess_run(bool (*work)(void *context), void *context, int64_t timeout_ns);

// Kills a child and returns its wait status. One that is stuck in the driver cannot die, and is
// left behind with a status of 0.
int subprocess_kill(pid_t child);

// Zeroed memory that children share with their parent, or nullptr. munmap frees it.
void *subprocess_share(size_t size);

#endif
