// The one error convention: a function that can fail returns false (or NULL) and fills a message
// that names the thing, the cause and, where there is one, the remedy.
#ifndef SCHEMA_ERROR_H
#define SCHEMA_ERROR_H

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

#endif
