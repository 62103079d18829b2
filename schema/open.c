// Opens untrusted SQLite files safely, reads consistently beside a live collector, and recovers a
// trace whose collector was killed during a commit.
#include "schema/open.h"

#include "schema/base/clock.h"
#include "schema/version.h"

#include <errno.h>
#include <fcntl.h>
#include <limits.h>
#include <stdint.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/sendfile.h>
#include <sys/stat.h>
#include <unistd.h>

enum { MAX_VALUE_BYTES = 8 << 20, CHANGE_COUNTER_AT = 24 };
// A commit takes milliseconds, so a journal that stays for this long was left by a dead writer.
#define COMMIT_TIMEOUT_NS (500 * MILLISECOND)
// A read that commits keep interrupting is retried at this interval, and then given up.
#define RETRY_NS (2 * MILLISECOND)
#define READ_TIMEOUT_NS (20 * SECOND)

int database_integer(sqlite3 *db, const char *sql, int *value) {
  sqlite3_stmt *statement;
  int status = sqlite3_prepare_v2(db, sql, -1, &statement, nullptr);
  if (status != SQLITE_OK) return status;
  if (sqlite3_step(statement) == SQLITE_ROW) *value = sqlite3_column_int(statement, 0);
  return sqlite3_finalize(statement);
}

bool database_failed(sqlite3 *db, int status, struct error *error) {
  return (status & 0xff) == SQLITE_NOMEM ? FAIL_MEMORY(error)
                                         : FAIL(error, "damaged: %s", sqlite3_errmsg(db));
}

// Opens a database with SQLite's defences against malformed files. The caller must close `*db` even
// after a failure.
static int open_guarded(const char *path, int flags, const char *vfs, sqlite3 **db) {
  int status = sqlite3_open_v2(path, db, flags | SQLITE_OPEN_NOMUTEX, vfs);
  if (status != SQLITE_OK) return status;
  sqlite3_extended_result_codes(*db, 1);
  sqlite3_limit(*db, SQLITE_LIMIT_LENGTH, MAX_VALUE_BYTES);
  sqlite3_db_config(*db, SQLITE_DBCONFIG_DEFENSIVE, 1, nullptr);
  sqlite3_db_config(*db, SQLITE_DBCONFIG_TRUSTED_SCHEMA, 0, nullptr);
  // A view or a virtual table that stands in for a table could make a query run for ever.
  sqlite3_drop_modules(*db, nullptr);
  sqlite3_db_config(*db, SQLITE_DBCONFIG_ENABLE_VIEW, 0, nullptr);
  return sqlite3_exec(*db, "PRAGMA cell_size_check = ON", nullptr, nullptr, nullptr);
}

// Begins a new read transaction. Returns SQLITE_READONLY_ROLLBACK while a writer's journal exists,
// which means that a commit is under way or its writer has died.
static int restart(sqlite3 *db) {
  if (!sqlite3_get_autocommit(db)) sqlite3_exec(db, "COMMIT", nullptr, nullptr, nullptr);
  return sqlite3_exec(db, "BEGIN", nullptr, nullptr, nullptr)
             ?: database_integer(db, "PRAGMA application_id", &(int){});
}

// Reads the file change counter from the database header, bypassing SQLite's cache. Each commit
// changes it while its journal exists.
static uint32_t change_counter(sqlite3 *db) {
  sqlite3_file *file = nullptr;
  uint32_t counter = 0;
  sqlite3_file_control(db, nullptr, SQLITE_FCNTL_FILE_POINTER, &file);
  if (file && file->pMethods)
    file->pMethods->xRead(file, &counter, sizeof counter, CHANGE_COUNTER_AT);
  return counter;
}

static bool copy_file(const char *from, const char *to) {
  int in = open(from, O_RDONLY | O_CLOEXEC);
  int out = in < 0 ? -1 : open(to, O_WRONLY | O_CREAT | O_EXCL | O_CLOEXEC, 0600);
  ssize_t sent = -1;
  while (out >= 0 && (sent = sendfile(out, in, nullptr, INT_MAX)) > 0) continue;
  if (in >= 0) close(in);
  if (out >= 0) close(out);
  return sent == 0;
}

// Opens a copy in TMPDIR, which is unlinked at once. Rolling a journal back writes to the database,
// so that is only ever done to a copy.
static sqlite3 *open_copy(const char *path, bool with_journal) {
  char folder[PATH_MAX], journal[PATH_MAX + 16], copy[PATH_MAX + 16], copy_journal[PATH_MAX + 32];
  snprintf(folder, sizeof folder, "%s/gpuanalyze-XXXXXX", getenv("TMPDIR") ?: P_tmpdir);
  if (!mkdtemp(folder)) return nullptr;
  snprintf(journal, sizeof journal, "%s-journal", path);
  snprintf(copy, sizeof copy, "%s/trace", folder);
  snprintf(copy_journal, sizeof copy_journal, "%s-journal", copy);
  sqlite3 *db = nullptr;
  bool opened = copy_file(path, copy) && (!with_journal || copy_file(journal, copy_journal)) &&
                open_guarded(copy, SQLITE_OPEN_READWRITE, nullptr, &db) == SQLITE_OK;
  if (opened) restart(db); // Rolls the journal back. A failure recurs at the next restart.
  unlink(copy);
  unlink(copy_journal);
  rmdir(folder);
  if (opened) return db;
  sqlite3_close(db);
  return nullptr;
}

static bool check_status(int status, struct error *error) {
  switch (status) {
  case SQLITE_OK: return true;
  case SQLITE_NOMEM: return FAIL_MEMORY(error);
  case SQLITE_NOTADB: return FAIL(error, "damaged: its SQLite header is corrupt");
  case SQLITE_CORRUPT: return FAIL(error, "damaged: it is cut short, or its header is corrupt");
  case SQLITE_BUSY: return FAIL(error, "locked by another program; try again");
  case SQLITE_IOERR_LOCK:
  case SQLITE_IOERR_RDLOCK:
    return FAIL(error, "it is in WAL mode, which needs file locks; copy it to a local disk");
  default: return FAIL(error, "damaged or unreadable: %s", sqlite3_errstr(status));
  }
}

// No lock keeps the writer out, so this detects a commit that overlapped the read: either its
// journal still exists when the read ends, or the change counter has moved since it began.
bool database_read(sqlite3 **db, database_reader *read, void *context, struct error *error) {
  struct deadline give_up = deadline_after(READ_TIMEOUT_NS),
                  recover = deadline_after(COMMIT_TIMEOUT_NS);
  for (;;) {
    uint32_t counter = change_counter(*db);
    int status = restart(*db);
    bool done = check_status(status, error) && read(*db, context, error);
    bool in_commit = status == SQLITE_READONLY_ROLLBACK || restart(*db) == SQLITE_READONLY_ROLLBACK;
    bool changed = change_counter(*db) != counter;
    if (!in_commit && !changed) return done;
    if (deadline_passed(give_up))
      return FAIL(error, "it changes faster than it can be read; wait for the recording to end");
    if (changed || status != SQLITE_READONLY_ROLLBACK) recover = deadline_after(COMMIT_TIMEOUT_NS);
    // Drop the page cache, which may now mix the pages of two commits.
    sqlite3_exec(*db, "COMMIT", nullptr, nullptr, nullptr);
    sqlite3_db_release_memory(*db);
    clock_sleep(RETRY_NS);
    if (!deadline_passed(recover)) continue;
    sqlite3 *recovered = open_copy(sqlite3_db_filename(*db, nullptr), true);
    if (!recovered && restart(*db) == SQLITE_READONLY_ROLLBACK)
      return FAIL(error, "its writer was killed, and no copy to recover could be made in TMPDIR");
    if (recovered) sqlite3_close(*db), *db = recovered;
  }
}

// Checks that the database is a trace, in a format that this release reads.
static bool check_marks(sqlite3 *db, void *, struct error *error) {
  int application_id = 0, version = 0;
  if (!check_status(database_integer(db, "PRAGMA application_id", &application_id)
                        ?: database_integer(db, "PRAGMA user_version", &version),
                    error))
    return false;
  if (application_id != TRACE_APPLICATION_ID)
    return FAIL(error, "not a trace: it is another program's SQLite database");
  if (version > TRACE_FORMAT_VERSION)
    return FAIL(error,
                "trace format %d is from a newer release; this one reads up to %d, so upgrade",
                version, TRACE_FORMAT_VERSION);
  if (version < 1) return FAIL(error, "damaged: there is no trace format %d", version);
  return version >= TRACE_FIRST_RELEASED_FORMAT ||
         FAIL(error,
              "trace format %d is from before the first release, and cannot be read; record the "
              "program again",
              version);
}

static bool check_nothing(sqlite3 *, void *, struct error *) { return true; }

static bool check_file(const char *path, struct stat *file, struct error *error) {
  if (stat(path, file) || access(path, R_OK)) return FAIL(error, "%s", strerror(errno));
  if (S_ISDIR(file->st_mode)) return FAIL(error, "a folder, not a trace");
  if (!S_ISREG(file->st_mode))
    return FAIL(error, "not a regular file; save the trace to one first");
  return file->st_size > 0 || FAIL(error, "an empty file, not a trace");
}

static bool open_file(const char *path, sqlite3 **db, struct error *error) {
  struct stat file;
  char real[PATH_MAX];
  if (!check_file(path, &file, error)) return false;
  // SQLite opens files only by name, and a trace that was spooled from a pipe has none.
  if (!file.st_nlink)
    return (*db = open_copy(path, false)) ||
           FAIL(error, "no copy of it could be made in TMPDIR: %s", strerror(errno));
  if (!realpath(path, real)) return FAIL(error, "%s", strerror(errno));
  int status = open_guarded(real, SQLITE_OPEN_READONLY, VFS_WITHOUT_LOCKS, db);
  // This failure means that another program has switched the file to WAL mode, which needs locks.
  // The collector never does that.
  if (status == SQLITE_OK && (restart(*db) & 0xff) == SQLITE_CANTOPEN) {
    sqlite3_close(*db);
    status = open_guarded(real, SQLITE_OPEN_READONLY, nullptr, db);
  }
  return check_status(status, error);
}

static sqlite3 *open_checked(const char *path, database_reader *check, struct error *error) {
  sqlite3 *db = nullptr;
  if (open_file(path, &db, error) && database_read(&db, check, nullptr, error)) return db;
  sqlite3_close(db);
  return nullptr;
}

sqlite3 *database_open_any(const char *path, struct error *error) {
  return open_checked(path, check_nothing, error);
}

sqlite3 *database_open(const char *path, struct error *error) {
  return open_checked(path, check_marks, error);
}
