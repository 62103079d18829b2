// A trace and its results as SQL tables, to query or to save.
#ifndef REPORTS_EXPORT_SQL_H
#define REPORTS_EXPORT_SQL_H

#include "reports/export/source.h"

#include <stdio.h>

struct sql_database;

// Returns nullptr on failure. The source must outlive the database, which reads records on demand.
struct sql_database *sql_new(const struct source *source, struct error *error);
void sql_free(struct sql_database *database);

// Accepts exactly one statement, which must only read. sql_print then runs it, and prints CSV.
bool sql_prepare(struct sql_database *database, const char *query, struct error *error);
bool sql_print(struct sql_database *database, FILE *out, struct error *error);

// Saves all tables as an SQLite file. `path` must name an empty file.
bool sql_save(struct sql_database *database, const char *path, struct error *error);

// Writes the same file to a stream. The whole file is held in memory first.
bool sql_stream(struct sql_database *database, FILE *out, struct error *error);

#endif
