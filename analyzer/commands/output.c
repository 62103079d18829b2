// A slip in the order of the arguments must not cost a recording.
#include "analyzer/commands/commands.h"

#include "analyzer/import/format.h"

#include <errno.h>
#include <string.h>

bool output_is_free(const char *path, struct error *error) {
  return !path || !format_is_recording(path) ||
         FAIL(error, "%s: it is a trace or another database, and -o would overwrite it", path);
}

FILE *output_open(const char *path, struct error *error) {
  if (!output_is_free(path, error)) return NULL;
  FILE *out = path ? fopen(path, "w") : stdout;
  if (!out) error_set(error, "%s: %s", path, strerror(errno));
  return out;
}

bool output_close(FILE *out, const char *path, bool rendered, struct error *error) {
  bool written = !ferror(out);
  return (!fclose(out) && written)
             ? rendered
             : FAIL(error, "%s: %s", path ?: "standard output", strerror(errno));
}
