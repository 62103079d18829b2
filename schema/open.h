// Opens a file as a trace's database: read-only, without locks, and trusting nothing in it.
#ifndef SCHEMA_OPEN_H
#define SCHEMA_OPEN_H

#include "schema/base/error.h"

#include <sqlite3.h>

// With it, a reader cannot hold up a collector, and both work on file systems that have no locks.
#define VFS_WITHOUT_LOCKS "unix-none"

// The file is never modified. A running collector may change it between two queries.
sqlite3 *database_open(const char *path, struct error *error);

// The same, for any program's database.
sqlite3 *database_open_any(const char *path, struct error *error);

// Calls `read`, and again for as long as a commit got in its way, so that what it has read last is
// of one commit. If the writer dies in a commit, `*db` is replaced by a recovered copy.
typedef bool database_reader(sqlite3 *db, void *context, struct error *error);
bool database_read(sqlite3 **db, database_reader *read, void *context, struct error *error);

// The one value of a query. Returns an SQLite status.
int database_integer(sqlite3 *db, const char *sql, int *value);
// Words the status of a query that failed, and is false.
bool database_failed(sqlite3 *db, int status, struct error *error);

#endif
