// Tells traces from other files, and recovers those that a killed writer left in mid-commit.
#include "schema/database.h"

#include "schema/version.h"

#include <errno.h>
#include <fcntl.h>
#include <limits.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/sendfile.h>
#include <sys/stat.h>
#include <unistd.h>

enum { WRITER_PATIENCE_MS = 10000, MAX_VALUE_BYTES = 8 << 20 };

int database_integer(sqlite3 *db, const char *sql, int *value) {
  sqlite3_stmt *statement;
  int status = sqlite3_prepare_v2(db, sql, -1, &statement, NULL);
  if (status != SQLITE_OK) return status;
  if (sqlite3_step(statement) == SQLITE_ROW) *value = sqlite3_column_int(statement, 0);
  return sqlite3_finalize(statement);
}

bool database_failed(sqlite3 *db, int status, struct error *error) {
  return (status & 0xff) == SQLITE_NOMEM ? FAIL_MEMORY(error)
                                         : FAIL(error, "damaged: %s", sqlite3_errmsg(db));
}

// Opens and takes the read lock. `*db` needs closing whatever the status.
static int open_locked(const char *path, int flags, sqlite3 **db) {
  int status = sqlite3_open_v2(path, db, flags | SQLITE_OPEN_NOMUTEX, NULL);
  if (status != SQLITE_OK) return status;
  sqlite3_extended_result_codes(*db, 1);
  sqlite3_busy_timeout(*db, WRITER_PATIENCE_MS);
  sqlite3_limit(*db, SQLITE_LIMIT_LENGTH, MAX_VALUE_BYTES);
  sqlite3_db_config(*db, SQLITE_DBCONFIG_DEFENSIVE, 1, NULL);
  sqlite3_db_config(*db, SQLITE_DBCONFIG_TRUSTED_SCHEMA, 0, NULL);
  // A view or a virtual table in place of a table could run for ever.
  sqlite3_drop_modules(*db, NULL);
  sqlite3_db_config(*db, SQLITE_DBCONFIG_ENABLE_VIEW, 0, NULL);
  status = sqlite3_exec(*db, "PRAGMA cell_size_check = ON; BEGIN", NULL, NULL, NULL);
  return status ?: database_integer(*db, "PRAGMA application_id", &(int){0});
}

static bool copy_file(const char *from, const char *to) {
  int in = open(from, O_RDONLY | O_CLOEXEC);
  int out = in < 0 ? -1 : open(to, O_WRONLY | O_CREAT | O_EXCL | O_CLOEXEC, 0600);
  ssize_t sent = -1;
  while (out >= 0 && (sent = sendfile(out, in, NULL, INT_MAX)) > 0) continue;
  if (in >= 0) close(in);
  if (out >= 0) close(out);
  return sent == 0;
}

// Rolling a journal back means writing, so it happens in a private copy, which is unlinked at once.
static int open_recovered(const char *path, sqlite3 **db) {
  char folder[PATH_MAX], journal[PATH_MAX + 16], copy[PATH_MAX + 16], copy_journal[PATH_MAX + 32];
  snprintf(folder, sizeof folder, "%s/gpuanalyze-XXXXXX", getenv("TMPDIR") ?: P_tmpdir);
  if (!mkdtemp(folder)) return SQLITE_READONLY_ROLLBACK;
  snprintf(journal, sizeof journal, "%s-journal", path);
  snprintf(copy, sizeof copy, "%s/trace", folder);
  snprintf(copy_journal, sizeof copy_journal, "%s-journal", copy);
  int status = SQLITE_READONLY_ROLLBACK;
  if (copy_file(path, copy) && copy_file(journal, copy_journal))
    status = open_locked(copy, SQLITE_OPEN_READWRITE, db);
  unlink(copy);
  unlink(copy_journal);
  rmdir(folder);
  return status;
}

static bool check_file(const char *path, char real[PATH_MAX], struct error *error) {
  struct stat file;
  if (!realpath(path, real) || stat(real, &file) || access(real, R_OK))
    return FAIL(error, "%s", strerror(errno));
  if (S_ISDIR(file.st_mode)) return FAIL(error, "a folder, not a trace");
  if (!S_ISREG(file.st_mode)) return FAIL(error, "not a regular file; save the trace to one first");
  return file.st_size > 0 || FAIL(error, "an empty file, not a trace");
}

static bool check_status(int status, struct error *error) {
  switch (status) {
  case SQLITE_OK: return true;
  case SQLITE_NOMEM: return FAIL_MEMORY(error);
  case SQLITE_NOTADB: return FAIL(error, "damaged: its SQLite header is spoilt");
  case SQLITE_CORRUPT: return FAIL(error, "damaged: it is cut short, or its header is spoilt");
  case SQLITE_BUSY: return FAIL(error, "locked by another program; try again");
  case SQLITE_READONLY_ROLLBACK:
    return FAIL(error, "its writer was killed, and no copy to recover could be made in TMPDIR");
  default: return FAIL(error, "damaged or unreadable: %s", sqlite3_errstr(status));
  }
}

static bool check_marks(sqlite3 *db, struct error *error) {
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
  return version > 0 || FAIL(error, "damaged: there is no trace format %d", version);
}

sqlite3 *database_open_any(const char *path, struct error *error) {
  char real[PATH_MAX];
  if (!check_file(path, real, error)) return NULL;
  sqlite3 *db = NULL;
  int status = open_locked(real, SQLITE_OPEN_READONLY, &db);
  if (status == SQLITE_READONLY_ROLLBACK) {
    sqlite3_close(db);
    db = NULL;
    status = open_recovered(real, &db);
  }
  if (check_status(status, error)) return db;
  sqlite3_close(db);
  return NULL;
}

sqlite3 *database_open(const char *path, struct error *error) {
  sqlite3 *db = database_open_any(path, error);
  if (!db || check_marks(db, error)) return db;
  sqlite3_close(db);
  return NULL;
}
