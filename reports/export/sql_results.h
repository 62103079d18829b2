// The results, and the trace's small tables, as flat tables of SQL.
#ifndef REPORTS_EXPORT_SQL_RESULTS_H
#define REPORTS_EXPORT_SQL_RESULTS_H

#include "analyzer/model/results.h"

#include <sqlite3.h>

// Returns SQLite's status.
int result_tables_create(sqlite3 *db, const struct results *results);

#endif
