// Opens an SQLite file read-only, without locks, and without trusting its contents.
#ifndef SCHEMA_OPEN_H
#define SCHEMA_OPEN_H

#include "schema/base/error.h"

#include <sqlite3.h>

// The SQLite VFS that takes no file locks. With it, a reader cannot block a collector, and both
// work on file systems that have no locks.
#define VFS_WITHOUT_LOCKS "unix-none"

// Opens a trace, or returns nullptr if the file is not one that this release reads. The file is
// never modified, but a running collector may change it between two queries.
sqlite3 *database_open(const char *path, struct error *error);

// Like database_open, but accepts any program's database.
sqlite3 *database_open_any(const char *path, struct error *error);

// Calls `read`, and repeats it until no commit overlaps the call, so the last call sees one
// consistent state. If the writer died during a commit, `*db` is replaced by a recovered copy.
typedef bool database_reader(sqlite3 *db, void *context, struct error *error);
bool database_read(sqlite3 **db, database_reader *read, void *context, struct error *error);

// Runs a query that yields one integer, and returns an SQLite status. If there is no row, `*value`
// is left unchanged.
int database_integer(sqlite3 *db, const char *sql, int *value);
// Sets the error message for a query that failed with `status`, and returns false.
bool database_failed(sqlite3 *db, int status, struct error *error);

#endif
