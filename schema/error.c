// Formats error messages.
#include "schema/error.h"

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

static atomic_bool starved;

void error_starve(void) { starved = true; }
bool error_starved(void) { return starved; }
