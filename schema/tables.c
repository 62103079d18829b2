// Builds the column layout of each plain table, and keeps their rows in memory.
#include "schema/tables.h"

#include "schema/base/array.h"

#include <stdlib.h>
#include <string.h>

#define ROW run
static const struct column run_columns[] = {COLUMNS_OF(RUN_COLUMNS)};
#undef ROW
#define ROW string
static const struct column string_columns[] = {COLUMNS_OF(STRING_COLUMNS)};
#undef ROW
#define ROW device
static const struct column device_columns[] = {COLUMNS_OF(DEVICE_COLUMNS)};
#undef ROW
#define ROW process
static const struct column process_columns[] = {COLUMNS_OF(PROCESS_COLUMNS)};
#undef ROW
#define ROW stream
static const struct column stream_columns[] = {COLUMNS_OF(STREAM_COLUMNS)};
#undef ROW
#define ROW config
static const struct column config_columns[] = {COLUMNS_OF(CONFIG_COLUMNS)};
#undef ROW
#define ROW stall
static const struct column stall_columns[] = {COLUMNS_OF(STALL_COLUMNS)};
#undef ROW
#define ROW note
static const struct column note_columns[] = {COLUMNS_OF(NOTE_COLUMNS)};
#undef ROW
#define ROW line
static const struct column line_columns[] = {COLUMNS_OF(LINE_COLUMNS)};
#undef ROW
#define ROW replay
static const struct column replay_columns[] = {COLUMNS_OF(REPLAY_COLUMNS)};
#undef ROW
#define ROW traced_window
static const struct column traced_window_columns[] = {COLUMNS_OF(WINDOW_COLUMNS)};
#undef ROW
#define ROW frame
static const struct column frame_columns[] = {COLUMNS_OF(FRAME_COLUMNS)};
#undef ROW
#define ROW site
static const struct column site_columns[] = {COLUMNS_OF(SITE_COLUMNS)};
#undef ROW

#define LAYOUT(name, row) {name, sizeof(struct row), COUNT_OF(row##_columns), row##_columns}

const struct layout table_layouts[TABLE_COUNT] = {
    [TABLE_RUN] = LAYOUT("run", run),
    [TABLE_STRINGS] = LAYOUT("strings", string),
    [TABLE_DEVICES] = LAYOUT("devices", device),
    [TABLE_PROCESSES] = LAYOUT("processes", process),
    [TABLE_STREAMS] = LAYOUT("streams", stream),
    [TABLE_CONFIGS] = LAYOUT("configs", config),
    [TABLE_STALLS] = LAYOUT("stalls", stall),
    [TABLE_NOTES] = LAYOUT("notes", note),
    [TABLE_LINES] = LAYOUT("lines", line),
    [TABLE_REPLAYS] = LAYOUT("replays", replay),
    [TABLE_WINDOWS] = LAYOUT("windows", traced_window),
    [TABLE_FRAMES] = LAYOUT("frames", frame),
    [TABLE_SITES] = LAYOUT("sites", site),
};

const char *tables_string(const struct tables *tables, int64_t id) {
  const struct string *string = tables_row(tables, TABLE_STRINGS, id);
  return string->text ? string->text : "";
}

static void free_text(const struct layout *layout, void *row) {
  for (size_t c = 0; c < layout->column_count; c++)
    if (layout->columns[c].type == COLUMN_TEXT) free((char *)column_text(&layout->columns[c], row));
}

bool tables_append(struct tables *tables, enum table table, const void *row) {
  const struct layout *layout = &table_layouts[table];
  struct rows *rows = &tables->of[table];
  if (rows->count == rows->capacity &&
      !array_grow(&rows->items, &rows->capacity, rows->count + 1, layout->size))
    return false;
  char *copy = memcpy(tables_row(tables, table, (int64_t)rows->count), row, layout->size);
  bool copied = true;
  for (size_t c = 0; c < layout->column_count; c++) {
    const struct column *column = &layout->columns[c];
    if (column->type != COLUMN_TEXT || !column_text(column, row)) continue;
    char **text = (char **)(copy + column->offset);
    *text = strndup(*text, TRACE_MAX_TEXT_BYTES);
    copied = copied && *text;
  }
  if (copied)
    rows->count++;
  else
    free_text(layout, copy);
  return copied;
}

bool tables_replace(struct tables *tables, enum table table, int64_t id, const void *row) {
  if (!tables_append(tables, table, row)) return false;
  void *old = tables_row(tables, table, id);
  free_text(&table_layouts[table], old);
  memcpy(old, tables_row(tables, table, (int64_t)--tables->of[table].count),
         table_layouts[table].size);
  return true;
}

void tables_free(struct tables *tables) {
  for (enum table table = 0; table < TABLE_COUNT; table++) {
    for (size_t id = 0; id < tables->of[table].count; id++)
      free_text(&table_layouts[table], tables_row(tables, table, (int64_t)id));
    free(tables->of[table].items);
  }
  *tables = (struct tables){};
}

const struct column *tables_invalid_column(const struct tables *tables, const struct layout *layout,
                                           const void *row) {
  for (size_t c = 0; c < layout->column_count; c++) {
    const struct column *column = &layout->columns[c];
    if (column->type == COLUMN_TEXT) continue;
    int64_t value = column_integer(column, row);
    int64_t most =
        column->type == COLUMN_ID ? (int64_t)tables->of[column->target].count - 1 : column->most;
    if (value < column->least || value > most) return column;
  }
  return nullptr;
}

bool has_mode(const struct run *run, const char *mode) {
  return !strcmp(run->mode ?: "", mode ?: "");
}

bool is_imported(const struct run *run) {
  return has_mode(run, MODE_PYTORCH) || has_mode(run, MODE_NSYS);
}

bool same_model(const struct device *a, const struct device *b) {
  return !strcmp(a->name ?: "", b->name ?: "") && a->sm_count == b->sm_count;
}
