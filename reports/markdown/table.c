// Stores a table's cells, and takes each column's width from them when the table is printed.
#include "reports/markdown/table.h"

#include "schema/base/error.h"

#include <stdarg.h>
#include <stdlib.h>
#include <string.h>
#include <wchar.h>

// A wider cell, such as a long kernel name, overflows its column instead of widening every row.
enum { MAX_PADDED_WIDTH = 64, RULE_WIDTH = 3 };

struct cell {
  const char *text;
  size_t bytes;
};

bool markdown_table_begin(struct markdown_table *table, const struct markdown_table_column *columns,
                          size_t count) {
  *table = (struct markdown_table){count};
  memcpy(table->columns, columns, count * sizeof *columns);
  table->stream = open_memstream(&table->text, &table->text_bytes);
  if (!table->stream) error_note_oom();
  return table->stream;
}

FILE *markdown_table_cell(struct markdown_table *table, bool has_value) {
  table->has_value[table->cell_count++ % table->column_count] |= has_value;
  // A failure leaves fewer starts than cells, which markdown_table_print checks for.
  long start = ftell(table->stream);
  if (start < 0 || !ARRAY_PUSH(&table->starts, (size_t)start)) error_note_oom();
  return table->stream;
}

void markdown_table_add(struct markdown_table *table, const char *format, ...) {
  va_list arguments;
  va_start(arguments, format);
  vfprintf(markdown_table_cell(table, true), format, arguments);
  va_end(arguments);
}

void markdown_table_end_row(struct markdown_table *table) {
  while (table->cell_count % table->column_count) markdown_table_cell(table, false);
}

bool markdown_table_shows(const struct markdown_table *table, size_t column) {
  return table->has_value[column] || !(table->columns[column].flags & MARKDOWN_TABLE_OPTIONAL);
}

// The lines of a printed table are its headings, the rule under them, and then its rows.
enum { HEADING_LINE, RULE_LINE, FIRST_ROW_LINE };

// Spaces around a cell's text are dropped, as Markdown would drop them.
static struct cell cell_at(const struct markdown_table *table, size_t line, size_t column) {
  const struct markdown_table_column *described = &table->columns[column];
  if (line == HEADING_LINE) return (struct cell){described->heading, strlen(described->heading)};
  if (line == RULE_LINE)
    return (struct cell){described->flags & MARKDOWN_TABLE_RIGHT ? "--:" : "---", RULE_WIDTH};
  size_t index = (line - FIRST_ROW_LINE) * table->column_count + column,
         start = table->starts.items[index],
         end = index + 1 < table->starts.count ? table->starts.items[index + 1] : table->text_bytes;
  while (start < end && table->text[start] == ' ') start++;
  while (start < end && table->text[end - 1] == ' ') end--;
  return (struct cell){table->text + start, end - start};
}

// How many columns of a terminal the cell takes.
static int display_width(struct cell cell) {
  int width = 0;
  for (size_t at = 0; at < cell.bytes;) {
    wchar_t character = 0;
    int bytes = mbtowc(&character, cell.text + at, cell.bytes - at), columns = wcwidth(character);
    at += (size_t)MAX(bytes, 1);
    width += MAX(columns, 0);
  }
  return width;
}

static void print_cell(FILE *out, struct cell cell, int width, bool to_right, char filler) {
  int padding = width - display_width(cell);
  fputs("| ", out);
  for (int i = 0; to_right && i < padding; i++) fputc(filler, out);
  fwrite(cell.text, 1, cell.bytes, out);
  for (int i = 0; !to_right && i < padding; i++) fputc(filler, out);
  fputc(' ', out);
}

static void print_lines(const struct markdown_table *table, FILE *out) {
  size_t lines = FIRST_ROW_LINE + table->cell_count / table->column_count;
  int widths[MARKDOWN_TABLE_MAX_COLUMNS] = {};
  for (size_t line = 0; line < lines; line++)
    for (size_t column = 0; column < table->column_count; column++) {
      int width = display_width(cell_at(table, line, column));
      if (width <= MAX_PADDED_WIDTH) widths[column] = MAX(widths[column], width);
    }
  for (size_t line = 0; line < lines; line++) {
    for (size_t column = 0; column < table->column_count; column++)
      if (markdown_table_shows(table, column))
        print_cell(out, cell_at(table, line, column), widths[column],
                   table->columns[column].flags & MARKDOWN_TABLE_RIGHT,
                   line == RULE_LINE ? '-' : ' ');
    fputs("|\n", out);
  }
}

void markdown_table_print(struct markdown_table *table, FILE *out) {
  if (fclose(table->stream) || !table->text || table->starts.count != table->cell_count)
    error_note_oom();
  else if (table->cell_count)
    print_lines(table, out);
  free(table->text);
  free(table->starts.items);
}
