// The project's error convention: a function that can fail returns false or nullptr, and fills in a
// message that names the thing, the cause and, where there is one, the remedy.
#ifndef SCHEMA_BASE_ERROR_H
#define SCHEMA_BASE_ERROR_H

#include <errno.h>

struct error {
  char text[1024];
};

[[gnu::format(printf, 2, 3)]] void error_set(struct error *error, const char *format, ...);

// Prefixes the message with "subject: ", and returns false.
bool error_about(struct error *error, const char *subject);

// Sets the message and evaluates to false, for `return FAIL(error, ...)`.
#define FAIL(...) (error_set(__VA_ARGS__), false)
#define FAIL_MEMORY(error) FAIL(error, "out of memory")

// Code that cannot return a failure, such as code that prints a name into a report, notes here that
// memory ran out and carries on. The command then fails at its end. Both are thread-safe.
void error_note_oom(void);
bool error_had_oom(void);

// Runs a json-c call, and evaluates to false if memory ran out. json-c then carries on with part of
// its text, and only errno shows it. malloc can also set errno and still succeed, so `attempt` runs
// a second time before it counts as failed.
#define ENOUGH_MEMORY_FOR(attempt)                                                                 \
  (errno = 0, (attempt), errno != ENOMEM || (errno = 0, (attempt), errno != ENOMEM))

#endif
