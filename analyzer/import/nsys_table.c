// Nsight Systems makes a table only when it has a row for it, and adds columns with each release.
#include "analyzer/import/nsys_table.h"

#include <stdio.h>
#include <string.h>

bool nsys_has(sqlite3 *db, const char *table, const char *column) {
  return sqlite3_table_column_metadata(db, "main", table, column, NULL, NULL, NULL, NULL, NULL) ==
         SQLITE_OK;
}

void nsys_read(sqlite3 *db, struct builder *builder, const char *table, const char *columns,
               nsys_visitor *visit, void *context) {
  if (builder->failed || !nsys_has(db, table, NULL)) return;
  struct nsys_row row = {0};
  int places[NSYS_MAX_COLUMNS], count = 0, text_at = UNKNOWN;
  sqlite3_str *sql = sqlite3_str_new(db);
  sqlite3_str_appendall(sql, "SELECT ");
  char name[64];
  for (int at = 0, length; at < NSYS_MAX_COLUMNS && sscanf(columns, "%63s%n", name, &length) == 1;
       at++, columns += length) {
    row.values[at] = UNKNOWN;
    if (!nsys_has(db, table, name + (*name == '$'))) continue;
    sqlite3_str_appendf(sql, "\"%w\", ", name + (*name == '$'));
    if (*name == '$') text_at = count;
    places[count++] = at;
  }
  sqlite3_str_appendf(sql, "0 FROM %s", table);
  char *text = sqlite3_str_finish(sql);
  sqlite3_stmt *rows = NULL;
  int status = text ? sqlite3_prepare_v2(db, text, -1, &rows, NULL) : SQLITE_NOMEM;
  while (rows && !builder->failed && (status = sqlite3_step(rows)) == SQLITE_ROW) {
    for (int i = 0; i < count; i++) {
      sqlite3_value *value = sqlite3_column_value(rows, i);
      if (i == text_at)
        row.text = (const char *)sqlite3_value_text(value);
      else
        row.values[places[i]] =
            sqlite3_value_type(value) == SQLITE_NULL ? UNKNOWN : sqlite3_value_int64(value);
    }
    visit(context, &row);
  }
  if (status != SQLITE_DONE)
    builder_fail(builder, "damaged: table %s cannot be read (%s); export it again", table,
                 sqlite3_errstr(status));
  sqlite3_finalize(rows);
  sqlite3_free(text);
}
