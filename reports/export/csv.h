// Prints the rows of a query as CSV.
#ifndef REPORTS_EXPORT_CSV_H
#define REPORTS_EXPORT_CSV_H

#include <sqlite3.h>
#include <stdio.h>

// The first line names the columns. Returns the status of the last step, SQLITE_DONE if all is
// well.
int csv_print(FILE *out, sqlite3_stmt *query);

#endif
