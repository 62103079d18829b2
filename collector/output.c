// Whoever holds the lock on the file of that name may use it if it is new, or else set it aside.
// It becomes trace.db.1, trace.db.2 and so on, which trace.*.db does not take for a rank.
#include "collector/output.h"

#include <errno.h>
#include <fcntl.h>
#include <stdio.h>
#include <string.h>
#include <sys/stat.h>
#include <unistd.h>

enum { MOST_TRIES = 8 };

// A killed writer's journal is part of its trace, and would corrupt another of the same name.
static bool move_trace(const char *from, const char *to) {
  char from_journal[PATH_MAX + 32], to_journal[PATH_MAX + 32];
  snprintf(from_journal, sizeof from_journal, "%s-journal", from);
  snprintf(to_journal, sizeof to_journal, "%s-journal", to);
  return (!rename(from_journal, to_journal) || errno == ENOENT) && !rename(from, to);
}

static int create(const char *path) {
  return open(path, O_RDWR | O_CREAT | O_EXCL | O_CLOEXEC, 0666);
}

// SQLite locks bytes a gigabyte in, so the first byte is free for us.
static bool lock(int file, short type, const char *path, struct error *error) {
  if (!fcntl(file, F_OFD_SETLK, &(struct flock){.l_type = type, .l_len = 1})) return true;
  if (errno == EAGAIN || errno == EACCES)
    return FAIL(error, "another gpucollect is writing %s; give each its own name, as with -o %s",
                path, "trace.%p.db");
  return FAIL(error,
              "cannot lock %s (%s); write the trace to a file system that has locks, such as a "
              "local disk, or Lustre mounted with flock",
              path, strerror(errno));
}

static bool still_named(int file, const char *path) {
  struct stat opened, named;
  return !fstat(file, &opened) && !lstat(path, &named) && opened.st_ino == named.st_ino;
}

static bool rename_earlier(struct output *output, struct error *error) {
  int placeholder;
  unsigned number = 0;
  do snprintf(output->earlier, sizeof output->earlier, "%s.%u", output->path, ++number);
  while ((placeholder = create(output->earlier)) < 0 && errno == EEXIST);
  if (placeholder >= 0 && !close(placeholder) && move_trace(output->path, output->earlier))
    return true;
  error_set(error, "cannot rename the earlier %s: %s", output->path, strerror(errno));
  if (placeholder >= 0) unlink(output->earlier);
  return false;
}

// A symbolic link is itself renamed, and never followed.
static bool set_aside(struct output *output, struct error *error) {
  const char *path = output->path;
  struct stat found;
  if (!stat(path, &found) && !S_ISREG(found.st_mode))
    return FAIL(error, "%s is not a regular file; give -o a file name", path);
  int flags = O_NOFOLLOW | O_NONBLOCK | O_CLOEXEC, writable = open(path, O_RDWR | flags),
      file = writable >= 0 ? writable : open(path, O_RDONLY | flags);
  if (file < 0) return errno == ENOENT || rename_earlier(output, error);
  bool done = lock(file, writable >= 0 ? F_WRLCK : F_RDLCK, path, error) &&
              (!still_named(file, path) || rename_earlier(output, error));
  close(file);
  return done;
}

bool output_claim(struct output *output, const char *path, struct error *error) {
  *output = (struct output){.path = path};
  for (int tries = 0; tries < MOST_TRIES; tries++) {
    output->claim = create(path);
    if (output->claim < 0 && errno != EEXIST)
      return FAIL(error, "cannot write %s: %s", path, strerror(errno));
    if (output->claim < 0) {
      if (!set_aside(output, error)) return false;
      continue;
    }
    bool locked = lock(output->claim, F_WRLCK, path, error);
    if (locked && still_named(output->claim, path)) return true;
    if (!locked && errno != EAGAIN && errno != EACCES) unlink(path);
    close(output->claim);
    if (!locked) return false;
  }
  return FAIL(error, "other programs keep making %s; choose another name with -o", path);
}

void output_undo(const struct output *output) {
  unlink(output->path);
  if (output->earlier[0]) move_trace(output->earlier, output->path);
}

void output_release(struct output *output) { close(output->claim); }
