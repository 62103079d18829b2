// Prints the rows of a query as CSV.
#ifndef REPORTS_EXPORT_CSV_H
#define REPORTS_EXPORT_CSV_H

#include <sqlite3.h>
#include <stdio.h>

// Runs the query, and prints a line of column names and then the rows. Returns the status of the
// last sqlite3_step, which is SQLITE_DONE on success.
int csv_print(FILE *out, sqlite3_stmt *query);

#endif
