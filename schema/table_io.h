// Moves the rows of the plain tables to and from SQLite. Each row carries a checksum.
#ifndef SCHEMA_TABLE_IO_H
#define SCHEMA_TABLE_IO_H

#include "schema/base/error.h"
#include "schema/tables.h"

#include <sqlite3.h>

// The first prepares the statement with which the second inserts or replaces a row. Both return an
// SQLite status.
int table_io_prepare_store(sqlite3 *db, enum table table, sqlite3_stmt **statement);
int table_io_store(sqlite3_stmt *statement, enum table table, int64_t id, const void *row);

// Reads every known table into `tables`, and checks each row's checksum, ranges and ids.
bool table_io_load(sqlite3 *db, struct tables *tables, struct error *error);
// Counts the tables of the file that this release does not know.
bool table_io_count_unknown(sqlite3 *db, int *count, struct error *error);

#endif
