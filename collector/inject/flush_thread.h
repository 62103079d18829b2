// The library's one thread. It flushes on a timer, since nothing does when a program is killed.
#ifndef COLLECTOR_INJECT_FLUSH_THREAD_H
#define COLLECTOR_INJECT_FLUSH_THREAD_H

#include <stdbool.h>
#include <stdint.h>

// After each flush it calls `tend`, until that is false or it is stopped, and then `last`.
void flush_thread_start(bool (*tend)(void), void (*last)(void));
// Flushes soon and often for a while, so that the launcher learns when a new kernel has ended.
void flush_thread_hurry(void);
// Waits for `last` to be done. It takes no lock, since a signal handler that calls exit may have
// interrupted the holder of any.
void flush_thread_stop(int64_t timeout_ns);

#endif
