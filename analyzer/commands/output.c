// Guards the output file, so that arguments in the wrong order cannot destroy a recording.
#include "analyzer/commands/output.h"

#include "analyzer/import/detect.h"

#include <errno.h>
#include <string.h>
#include <sys/stat.h>

static bool may_overwrite(const char *path, struct error *error) {
  return !path || !format_is_recording(path) ||
         FAIL(error, "%s: it is a trace or another database, and -o would overwrite it", path);
}

bool output_spares_inputs(const struct options *options, struct error *error) {
  struct stat output, input;
  for (size_t i = 0; options->output && i < options->word_count; i++)
    if (!stat(options->output, &output) &&
        !stat(strcmp(options->words[i], "-") ? options->words[i] : "/dev/stdin", &input) &&
        S_ISREG(input.st_mode) && output.st_dev == input.st_dev && output.st_ino == input.st_ino)
      return FAIL(error, "%s: it is an input, and -o would overwrite it", options->output);
  return may_overwrite(options->output, error);
}

FILE *output_open(const char *path, struct error *error) {
  if (!may_overwrite(path, error)) return nullptr;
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
