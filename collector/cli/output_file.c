// A collector locks the file that has the trace's name. It uses the file if it has just created it,
// and otherwise renames it to trace.db.1, trace.db.2 and so on. The pattern trace.*.db, which
// selects a job's ranks, does not match those names.
#include "collector/cli/output_file.h"

#include "collector/protocol/record_clock.h"
#include "schema/open.h"

#include <errno.h>
#include <fcntl.h>
#include <stdio.h>
#include <string.h>
#include <sys/stat.h>
#include <unistd.h>

// A query that is under way gets this long to end, so that it does not see half of a commit.
#define READER_GRACE (50 * MILLISECOND)
// Longer than the time between two commits of a running collector.
#define COMMIT_WATCH (1500 * MILLISECOND)
enum { MOST_TRIES = 8 };
// These are the bytes that SQLite's file format uses for locks. Byte 0 is free for our own lock.
enum { PENDING_BYTE = 1 << 30, RESERVED_BYTE, FIRST_SHARED_BYTE, SHARED_BYTES = 510 };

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

enum gpu_lock_result { LOCKED, HELD_BY_ANOTHER, NO_LOCKS };

static enum gpu_lock_result lock(int file, short type, off_t first, off_t length) {
  struct flock bytes = {.l_type = type, .l_start = first, .l_len = length};
  if (!fcntl(file, F_OFD_SETLK, &bytes)) return LOCKED;
  return errno == EAGAIN || errno == EACCES ? HELD_BY_ANOTHER : NO_LOCKS;
}

static bool refuse_shared_name(const char *path, struct error *error) {
  return FAIL(error, "another gpucollect is writing %s; give each its own name, as with -o %s",
              path, "trace.%p.db");
}

static bool is_finished(const char *path) {
  struct error ignored;
  sqlite3 *db = database_open(path, &ignored);
  int finished = 0;
  if (db) database_integer(db, "SELECT finished FROM run", &finished);
  sqlite3_close(db);
  return finished;
}

// On a file system without locks, a running collector can be detected only by its commits, which
// change the file's header.
static bool is_being_written(int file, const char *path) {
  char before[100] = "", after[sizeof before] = "";
  (void)!pread(file, before, sizeof before, 0);
  if (is_finished(path)) return false;
  clock_sleep(COMMIT_WATCH);
  (void)!pread(file, after, sizeof after, 0);
  return memcmp(before, after, sizeof before) != 0;
}

static bool still_named(int file, const char *path) {
  struct stat opened, named;
  return !fstat(file, &opened) && !lstat(path, &named) && opened.st_ino == named.st_ino;
}

static bool rename_earlier(struct output_file *output, struct error *error) {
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

// On a file system without locks, a marker file named after the inode keeps two collectors from
// both renaming the trace. The second would otherwise rename the first one's new trace.
static bool rename_without_locks(struct output_file *output, int file, struct error *error) {
  struct stat found;
  char marker[PATH_MAX + 48];
  if (fstat(file, &found) || is_being_written(file, output->path))
    return refuse_shared_name(output->path, error);
  snprintf(marker, sizeof marker, "%s.moving-%ju", output->path, (uintmax_t)found.st_ino);
  int made = create(marker);
  if (made < 0)
    return FAIL(error, "cannot make %s (%s); if no other gpucollect is starting, delete it", marker,
                strerror(errno));
  close(made);
  bool done = !still_named(file, output->path) || rename_earlier(output, error);
  unlink(marker);
  return done;
}

// A symbolic link is itself renamed, and never followed.
static bool set_aside(struct output_file *output, struct error *error) {
  const char *path = output->path;
  struct stat found;
  if (!stat(path, &found) && !S_ISREG(found.st_mode))
    return FAIL(error, "%s is not a regular file; give -o a file name", path);
  int flags = O_NOFOLLOW | O_NONBLOCK | O_CLOEXEC, writable = open(path, O_RDWR | flags),
      file = writable >= 0 ? writable : open(path, O_RDONLY | flags);
  if (file < 0) return errno == ENOENT || rename_earlier(output, error);
  enum gpu_lock_result result = lock(file, writable >= 0 ? F_WRLCK : F_RDLCK, 0, 1);
  bool done = result == HELD_BY_ANOTHER ? refuse_shared_name(path, error)
              : result == NO_LOCKS      ? rename_without_locks(output, file, error)
                                        : !still_named(file, path) || rename_earlier(output, error);
  close(file);
  return done;
}

bool output_file_claim(struct output_file *output, const char *path, struct error *error) {
  *output = (struct output_file){.path = path};
  for (int tries = 0; tries < MOST_TRIES; tries++) {
    output->claim = create(path);
    if (output->claim < 0 && errno != EEXIST)
      return FAIL(error, "cannot write %s: %s", path, strerror(errno));
    if (output->claim < 0) {
      if (!set_aside(output, error)) return false;
      continue;
    }
    // While the reserved byte is locked, no other program takes our journal for that of a writer
    // that has died, and rolls it back.
    bool is_ours = lock(output->claim, F_WRLCK, 0, 1) != HELD_BY_ANOTHER;
    lock(output->claim, F_WRLCK, RESERVED_BYTE, 1);
    if (is_ours && still_named(output->claim, path)) return true;
    close(output->claim);
    if (!is_ours) return refuse_shared_name(path, error);
  }
  return FAIL(error, "other programs keep making %s; choose another name with -o", path);
}

// The writer takes no SQLite locks, so that no reader can block it. These locks only give readers a
// chance to finish.
bool output_file_ready_to_commit(struct output_file *output, int64_t now_ns) {
  output->readers_since_ns = output->readers_since_ns ?: now_ns;
  lock(output->claim, F_WRLCK, PENDING_BYTE, 1);
  return lock(output->claim, F_WRLCK, FIRST_SHARED_BYTE, SHARED_BYTES) != HELD_BY_ANOTHER ||
         now_ns - output->readers_since_ns >= READER_GRACE;
}

void output_file_admit_readers(struct output_file *output) {
  output->readers_since_ns = 0;
  lock(output->claim, F_UNLCK, FIRST_SHARED_BYTE, SHARED_BYTES);
  lock(output->claim, F_UNLCK, PENDING_BYTE, 1);
}

void output_file_undo(const struct output_file *output) {
  unlink(output->path);
  if (output->earlier[0]) move_trace(output->earlier, output->path);
}

void output_file_release(struct output_file *output) { close(output->claim); }
