// The trace's records as SQL virtual tables, which decode the records as a query reads them.
#ifndef REPORTS_EXPORT_SQL_RECORDS_H
#define REPORTS_EXPORT_SQL_RECORDS_H

#include "reports/export/source.h"

#include <sqlite3.h>

// Creates a view in the main database for each exported kind of record. `source` and `texts` must
// outlive the database. Returns an SQLite status.
int sql_records_create(sqlite3 *db, const struct source *source, const struct source_texts *texts);

#endif
