// The trace's records as virtual tables, which decode them as they are read.
#ifndef REPORTS_EXPORT_SQL_RECORDS_H
#define REPORTS_EXPORT_SQL_RECORDS_H

#include "reports/export/source.h"

#include <sqlite3.h>

// Makes a view in the main database for each kind. Both must outlive it. Returns SQLite's status.
int record_tables_create(sqlite3 *db, const struct source *source, const struct texts *texts);

#endif
