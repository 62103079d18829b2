// Reads chosen columns from a table of an Nsight Systems export. Any of them may be absent.
#ifndef ANALYZER_IMPORT_NSYS_TABLE_H
#define ANALYZER_IMPORT_NSYS_TABLE_H

#include "analyzer/import/builder.h"

#include <sqlite3.h>

enum { NSYS_MAX_COLUMNS = 24 };

struct nsys_row {
  int64_t values[NSYS_MAX_COLUMNS]; // UNKNOWN for NULL, or for a column that is absent
  const char *text;                 // the value of the text column, or nullptr
};

typedef void nsys_visitor(void *context, const struct nsys_row *row);

// Calls `visit` for each row, until the builder has failed. `columns` is a list of names separated
// by spaces, and one of them may have the prefix $ to be read as text. An absent table has no rows.
// The visitor must not use `db`, because another thread is reading from it.
void nsys_read(sqlite3 *db, struct builder *builder, const char *table, const char *columns,
               nsys_visitor *visit, void *context);

#endif
