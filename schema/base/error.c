// Formats error messages, and keeps the process-wide out-of-memory flag.
#include "schema/base/error.h"

#include <stdarg.h>
#include <stdatomic.h>
#include <stdio.h>

void error_set(struct error *error, const char *format, ...) {
  va_list arguments;
  va_start(arguments, format);
  vsnprintf(error->text, sizeof error->text, format, arguments);
  va_end(arguments);
}

bool error_about(struct error *error, const char *subject) {
  struct error cause = *error;
  return FAIL(error, "%.500s: %s", subject, cause.text);
}

static atomic_bool had_oom;

void error_note_oom(void) { had_oom = true; }
bool error_had_oom(void) { return had_oom; }
