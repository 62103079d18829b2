// Copies a stream into an unlinked file in TMPDIR.
#include "analyzer/import/spool.h"

#include "analyzer/import/detect.h"

#include <fcntl.h>
#include <limits.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/stat.h>
#include <unistd.h>

enum { BLOCK_BYTES = 1 << 16 };

bool spool_is_needed(const char *name) {
  struct stat file;
  return !strcmp(name, "-") ||
         (!stat(name, &file) && (S_ISFIFO(file.st_mode) || S_ISSOCK(file.st_mode)));
}

static bool copy_stream(FILE *in, const struct spool *spool, struct error *error) {
  char block[BLOCK_BYTES];
  // NOLINTNEXTLINE(clang-analyzer-unix.Stream): a failed read is reported after the loop.
  for (size_t size, blocks = 0; (size = fread(block, 1, sizeof block, in)); blocks++) {
    errno = ENOSPC; // A short write does not set errno.
    if (write(spool->file, block, size) != (ssize_t)size)
      return FAIL(error, "it cannot be saved in TMPDIR: %s", strerror(errno));
    if (!blocks && format_of(spool->path) == FORMAT_OTHER) return true;
  }
  return !ferror(in) || FAIL(error, "%s", strerror(errno));
}

bool spool_fill(struct spool *spool, const char *name, struct error *error) {
  bool is_standard_input = !strcmp(name, "-") || !strcmp(name, "/dev/stdin");
  if (is_standard_input && isatty(STDIN_FILENO))
    return FAIL(error, "it is a terminal; pipe a trace in, or name a file");
  char pattern[PATH_MAX];
  snprintf(pattern, sizeof pattern, "%s/gpuanalyze-XXXXXX", getenv("TMPDIR") ?: P_tmpdir);
  spool->file = mkostemp(pattern, O_CLOEXEC);
  if (spool->file < 0) return FAIL(error, "it cannot be saved in TMPDIR: %s", strerror(errno));
  unlink(pattern);
  snprintf(spool->path, sizeof spool->path, "/proc/self/fd/%d", spool->file);
  FILE *in = is_standard_input ? stdin : fopen(name, "rbe");
  bool filled = in ? copy_stream(in, spool, error) : FAIL(error, "%s", strerror(errno));
  if (in && in != stdin) fclose(in);
  // NOLINTNEXTLINE(clang-analyzer-unix.Stream): fopen cannot return stdin.
  if (!filled) close(spool->file);
  return filled;
}
