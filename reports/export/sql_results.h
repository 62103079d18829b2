// The results, and the trace's small tables, as ordinary SQL tables.
#ifndef REPORTS_EXPORT_SQL_RESULTS_H
#define REPORTS_EXPORT_SQL_RESULTS_H

#include "analyzer/model/results.h"

#include <sqlite3.h>

// Creates and fills kernels, stalls, sites, frames, run, devices, processes and notes. Returns an
// SQLite status.
int sql_results_create(sqlite3 *db, const struct results *results);

#endif
