// Opens a file as a trace's database: read-only, and trusting nothing in it.
#ifndef SCHEMA_DATABASE_H
#define SCHEMA_DATABASE_H

#include "schema/error.h"

#include <sqlite3.h>

// Returns the database inside a read transaction, so that a running collector cannot change it
// between queries. The file is never modified.
sqlite3 *database_open(const char *path, struct error *error);

// The same, for any program's database.
sqlite3 *database_open_any(const char *path, struct error *error);

// The one value of a query. Returns an SQLite status.
int database_integer(sqlite3 *db, const char *sql, int *value);
// Words the status of a query that failed, and is false.
bool database_failed(sqlite3 *db, int status, struct error *error);

#endif
