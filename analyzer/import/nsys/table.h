// Reads the columns of an export's table, any of which may be absent.
#ifndef ANALYZER_IMPORT_NSYS_TABLE_H
#define ANALYZER_IMPORT_NSYS_TABLE_H

#include "analyzer/import/builder.h"

#include <sqlite3.h>

enum { NSYS_MAX_COLUMNS = 24 };

struct nsys_row {
  int64_t values[NSYS_MAX_COLUMNS]; // UNKNOWN for NULL, or for a column that is absent
  const char *text;                 // of the column marked with $, or NULL
};

typedef void nsys_visitor(void *context, const struct nsys_row *row);

// `columns` are names with spaces between them. A table that is absent has no rows. It stops once
// the builder has failed. The visitor must not use `db`, which another thread is using meanwhile.
void nsys_read(sqlite3 *db, struct builder *builder, const char *table, const char *columns,
               nsys_visitor *visit, void *context);

#endif
