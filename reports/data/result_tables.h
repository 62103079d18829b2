// The results, and the trace's small tables, as flat tables of SQL.
#ifndef REPORTS_DATA_RESULT_TABLES_H
#define REPORTS_DATA_RESULT_TABLES_H

#include "analyzer/results.h"

#include <sqlite3.h>

// Returns SQLite's status.
int result_tables_create(sqlite3 *db, const struct results *results);

#endif
