// Collects rows of cells, and prints them as a Markdown table whose columns line up, so that it
// also reads well as plain text.
#ifndef REPORTS_MARKDOWN_TABLE_H
#define REPORTS_MARKDOWN_TABLE_H

#include "schema/base/array.h"

#include <stdio.h>

enum { MARKDOWN_TABLE_MAX_COLUMNS = 12 };

// The flags of a column.
enum {
  MARKDOWN_TABLE_LEFT = 0,
  MARKDOWN_TABLE_RIGHT = 1,
  MARKDOWN_TABLE_OPTIONAL = 2 // the column is left out unless one of its cells has a value
};

struct markdown_table_column {
  const char *heading; // must outlive the table
  unsigned flags;
};

// The members are private. A table must not be moved between begin and print.
struct markdown_table {
  size_t column_count;
  struct markdown_table_column columns[MARKDOWN_TABLE_MAX_COLUMNS];
  bool has_value[MARKDOWN_TABLE_MAX_COLUMNS];
  FILE *stream; // writes the text of all cells, one after another, to `text`
  char *text;
  size_t text_bytes;
  size_t cell_count;
  ARRAY(size_t) starts; // where each cell starts in `text`, row by row
};

// Starts a table of 1 to MARKDOWN_TABLE_MAX_COLUMNS columns. If this returns true, the caller must
// end with markdown_table_print. When memory runs out, here or later, the table is not printed and
// error_had_oom becomes true.
bool markdown_table_begin(struct markdown_table *table, const struct markdown_table_column *columns,
                          size_t count);

// Starts the row's next cell, and returns the stream to write its Markdown to. The text must be one
// line, with every `|` escaped. A placeholder such as a dash does not count as `has_value`.
FILE *markdown_table_cell(struct markdown_table *table, bool has_value);
// Adds a whole cell that has a value.
[[gnu::format(printf, 2, 3)]] void markdown_table_add(struct markdown_table *table,
                                                      const char *format, ...);
// Leaves the row's remaining cells blank.
void markdown_table_end_row(struct markdown_table *table);

// Prints the table and frees its cells. A table with no rows prints nothing.
void markdown_table_print(struct markdown_table *table, FILE *out);
// Whether the column is printed. This may also be asked after markdown_table_print.
bool markdown_table_shows(const struct markdown_table *table, size_t column);

#endif
