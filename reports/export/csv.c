// Writes CSV by RFC 4180, with each row on one line. Text is escaped so that it is safe both in a
// terminal and in a spreadsheet.
#include "reports/export/csv.h"

#include "schema/base/escape.h"

#include <string.h>

// A spreadsheet evaluates text that starts like a formula, unless an apostrophe comes first. Empty
// text is quoted, to tell it from NULL.
static void print_text(FILE *out, const char *text) {
  bool quoted = !*text || strpbrk(text, "\",; ");
  char first = text[strspn(text, " ")];
  if (quoted) fputc('"', out);
  if (first && strchr("=+-@", first)) fputc('\'', out);
  escape_print(out, text, "\"", "\"");
  if (quoted) fputc('"', out);
}

static void print_value(FILE *out, sqlite3_stmt *query, int column) {
  int type = sqlite3_column_type(query, column);
  const char *text = (const char *)sqlite3_column_text(query, column);
  if (type == SQLITE_INTEGER || type == SQLITE_FLOAT)
    fputs(text ?: "", out);
  else if (text)
    print_text(out, text);
}

int csv_print(FILE *out, sqlite3_stmt *query) {
  int count = sqlite3_column_count(query), status = sqlite3_step(query);
  for (int column = 0; (status == SQLITE_ROW || status == SQLITE_DONE) && column < count;
       column++) {
    print_text(out, sqlite3_column_name(query, column) ?: "");
    fputc(column + 1 < count ? ',' : '\n', out);
  }
  // A failed write ends the query early, and the caller finds the failure on the stream.
  for (; status == SQLITE_ROW; status = ferror(out) ? SQLITE_DONE : sqlite3_step(query))
    for (int column = 0; column < count; column++) {
      print_value(out, query, column);
      fputc(column + 1 < count ? ',' : '\n', out);
    }
  return status;
}
