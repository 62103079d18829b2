// A table is a run of lines that start with a bar, of which the second is its rule.
#include "reports/markdown/table.h"

#include <stdlib.h>
#include <string.h>
#include <sys/param.h>
#include <wchar.h>

enum { GITHUB_LIMIT = 65536, FEWEST_ROW_BYTES = 60, MAX_COLUMNS = 12, MAX_PADDED_WIDTH = 64 };

struct cell {
  const char *text;
  int bytes, width;
};

// Reads the cell that starts at `*at`, and moves past its closing bar. False at the line's end.
static bool next_cell(const char **at, struct cell *cell) {
  const char *start = *at + strspn(*at, " "), *end = start;
  while (*end && *end != '\n' && (*end != '|' || end[-1] == '\\')) end++;
  if (*end != '|') return false;
  *at = end + 1;
  while (end > start && end[-1] == ' ') end--;
  *cell = (struct cell){start, (int)(end - start)};
  for (wchar_t character; start < end; cell->width += MAX(wcwidth(character), 0))
    start += MAX(mbtowc(&character, start, (size_t)(end - start)), 1);
  return true;
}

static const char *next_line(const char *line) {
  const char *end = strchrnul(line, '\n');
  return end + (*end != 0);
}

static const char *print_table(FILE *out, const char *first) {
  int widths[MAX_COLUMNS] = {0};
  bool to_right[MAX_COLUMNS] = {false};
  const char *rule = next_line(first), *end, *at;
  struct cell cell;
  for (end = first; *end == '|'; end = next_line(end)) {
    at = end + 1;
    for (int column = 0; column < MAX_COLUMNS && next_cell(&at, &cell); column++) {
      if (cell.width <= MAX_PADDED_WIDTH) widths[column] = MAX(widths[column], cell.width);
      to_right[column] |= end == rule && cell.text[cell.bytes - 1] == ':';
    }
  }
  for (const char *line = first; line < end; line = next_line(line)) {
    at = line + 1;
    for (int column = 0; column < MAX_COLUMNS && next_cell(&at, &cell); column++) {
      int padding = MAX(widths[column] - cell.width, 0);
      fputs("| ", out);
      for (int i = 0; to_right[column] && i < padding; i++) fputc(line == rule ? '-' : ' ', out);
      fwrite(cell.text, 1, (size_t)cell.bytes, out);
      for (int i = 0; !to_right[column] && i < padding; i++) fputc(line == rule ? '-' : ' ', out);
      fputc(' ', out);
    }
    fputs("|\n", out);
  }
  return end;
}

static void align(FILE *out, void *text, size_t unused) {
  (void)unused;
  for (const char *line = text, *next; *line; line = next)
    if (*line == '|') {
      next = print_table(out, line);
    } else {
      next = next_line(line);
      fwrite(line, 1, (size_t)(next - line), out);
    }
}

// For the caller to free, or NULL.
static char *rendered(layout_renderer *render, void *context, size_t rows) {
  char *text = NULL;
  size_t size;
  FILE *out = open_memstream(&text, &size);
  if (out) render(out, context, rows);
  if (out && !fclose(out)) return text;
  free(text);
  return NULL;
}

bool layout_print(FILE *out, layout_renderer *render, void *context, size_t rows) {
  for (rows = MIN(rows, GITHUB_LIMIT / FEWEST_ROW_BYTES);;) {
    char *rough = rendered(render, context, rows), *text = rough ? rendered(align, rough, 0) : NULL;
    size_t size = text ? strlen(text) : 0;
    bool made = text, done = !made || size < GITHUB_LIMIT || !rows;
    if (made && done) fputs(text, out);
    free(rough);
    free(text);
    if (done) return made;
    rows = MIN(rows * GITHUB_LIMIT / size, rows * 19 / 20);
  }
}
