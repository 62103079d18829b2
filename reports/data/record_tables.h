// The trace's records as virtual tables, which decode them as they are read.
#ifndef REPORTS_DATA_RECORD_TABLES_H
#define REPORTS_DATA_RECORD_TABLES_H

#include "reports/data/source.h"

#include <sqlite3.h>

// Makes a view in the main database for each kind. Both must outlive it. Returns SQLite's status.
int record_tables_create(sqlite3 *db, const struct source *source, const struct texts *texts);

#endif
