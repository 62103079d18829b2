// The one error convention: a function that can fail returns false (or NULL) and fills a message
// that names the thing, the cause and, where there is one, the remedy.
#ifndef SCHEMA_BASE_ERROR_H
#define SCHEMA_BASE_ERROR_H

#include <errno.h>
#include <stdbool.h>

struct error {
  char text[1024];
};

void error_set(struct error *error, const char *format, ...) __attribute__((format(printf, 2, 3)));

// Puts "subject: " before the message, and is false.
bool error_about(struct error *error, const char *subject);

// Sets the message and is false, for `return FAIL(error, ...)`.
#define FAIL(...) (error_set(__VA_ARGS__), false)
#define FAIL_MEMORY(error) FAIL(error, "out of memory")

// For code that has no way to fail, such as that which writes a name into a page. It carries on,
// and the command fails at its end. Any thread may call.
void error_note_oom(void);
bool error_had_oom(void);

// json-c carries on with a part of its text when memory runs out, and only errno tells. But malloc
// may set that on its way to succeeding, so `attempt` is first given another chance.
#define ENOUGH_MEMORY_FOR(attempt)                                                                 \
  (errno = 0, (attempt), errno != ENOMEM || (errno = 0, (attempt), errno != ENOMEM))

#endif
