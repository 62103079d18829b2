// Implements an SQLite virtual table for each kind of record. Its columns follow from the record's
// layout, with ids and codes replaced by the names and numbers that they stand for.
#include "reports/export/sql_records.h"

#include "reports/labels.h"

#include <stdio.h>
#include <stdlib.h>
#include <string.h>

enum { MAX_FIELDS = 32 };

static const char *const table_names[RECORD_KIND_COUNT] = {
    [RECORD_KERNEL] = "launches", [RECORD_COPY] = "copies",
    [RECORD_CALL] = "calls",      [RECORD_RANGE] = "ranges",
    [RECORD_PAUSE] = "pauses",    [RECORD_SAMPLE] = "samples",
    [RECORD_FAULT] = "faults",    [RECORD_HOST_SAMPLE] = "host_samples"};

// One SQL column. Several may come from the same column of the record.
struct field {
  const struct column *column;
  // The order matters: those before SHARE are integers, and those after it are text.
  enum meaning {
    NUMBER,
    DURATION,
    KERNEL,
    STREAM_DEVICE,
    STREAM_PID,
    STREAM,
    PID,
    SHARE,
    SHORT_NAME,
    STRING,
    WORD,
    DIRECTION
  } meaning;
  const char *const *words;
};

// What all the virtual tables read from.
struct shared {
  const struct source *source;
  const struct source_texts *texts;
};

struct record_table {
  sqlite3_vtab base;
  struct shared shared;
  enum record_kind kind;
  size_t field_count;
  struct field fields[MAX_FIELDS];
};

struct record_cursor {
  sqlite3_vtab_cursor base;
  struct scan *scan;
  const void *record;
  sqlite3_int64 row;
};

static void add_field(struct record_table *table, sqlite3_str *sql, const char *name,
                      struct field field) {
  sqlite3_str_appendf(sql, "%s\"%w\" %s", table->field_count ? ", " : "", name,
                      field.meaning > SHARE    ? "TEXT"
                      : field.meaning == SHARE ? "REAL"
                                               : "INTEGER");
  table->fields[table->field_count++] = field;
}

// Adds the SQL columns for one column of the record.
static void add_column(struct record_table *table, sqlite3_str *sql, const struct column *column) {
  const char *name = column->name;
  enum table target = column->type == COLUMN_ID ? column->target : TABLE_COUNT;
  size_t counter = (column->offset - offsetof(struct sample_record, counters)) / sizeof(int64_t);
  struct field field = {column, NUMBER,
                        strstr(name, "_memory")   ? memory_names
                        : !strcmp(name, "role")   ? role_names
                        : !strcmp(name, "reason") ? pause_names
                                                  : nullptr};
  if (target == TABLE_CONFIGS) {
    add_field(table, sql, "kernel", (struct field){column, KERNEL});
    name = "short_name", field.meaning = SHORT_NAME;
  } else if (target == TABLE_STREAMS) {
    add_field(table, sql, "device", (struct field){column, STREAM_DEVICE});
    add_field(table, sql, "pid", (struct field){column, STREAM_PID});
    field.meaning = STREAM;
  } else if (target == TABLE_PROCESSES) {
    name = "pid", field.meaning = PID;
  } else {
    field.meaning = target == TABLE_STRINGS                                          ? STRING
                    : field.words                                                    ? WORD
                    : !strcmp(name, "direction")                                     ? DIRECTION
                    : table->kind == RECORD_SAMPLE && counter < COUNTER_FIRST_AMOUNT ? SHARE
                                                                                     : NUMBER;
  }
  add_field(table, sql, name, field);
  if (!strcmp(name, "end_ns"))
    add_field(table, sql, "duration_ns", (struct field){column, DURATION});
}

// The argument of CREATE VIRTUAL TABLE, which SQLite passes as argv[3], is the kind of record.
static int connect_table(sqlite3 *db, void *shared, int argc, const char *const *argv,
                         sqlite3_vtab **made, char **) {
  unsigned long kind = argc == 4 ? strtoul(argv[3], nullptr, 10) : RECORD_KIND_COUNT;
  if (kind >= RECORD_KIND_COUNT) return SQLITE_ERROR;
  struct record_table table = {.shared = *(struct shared *)shared, (enum record_kind)kind};
  sqlite3_str *sql = sqlite3_str_new(db);
  sqlite3_str_appendall(sql, "CREATE TABLE x(");
  for (size_t i = 0; i < record_layouts[kind].column_count; i++)
    add_column(&table, sql, &record_layouts[kind].columns[i]);
  sqlite3_str_appendall(sql, ")");
  char *text = sqlite3_str_finish(sql);
  int status = text ? sqlite3_declare_vtab(db, text) : SQLITE_NOMEM;
  sqlite3_free(text);
  if (status != SQLITE_OK) return status;
  struct record_table *kept = malloc(sizeof *kept);
  if (!kept) return SQLITE_NOMEM;
  *kept = table;
  *made = &kept->base;
  return SQLITE_OK;
}

static int disconnect_table(sqlite3_vtab *table) {
  free(table);
  return SQLITE_OK;
}

// The only access is a full scan, and a high cost steers SQLite away from repeating it.
static int plan(sqlite3_vtab *, sqlite3_index_info *index) {
  index->estimatedCost = 1e6, index->estimatedRows = 1000000;
  return SQLITE_OK;
}

static int open_cursor(sqlite3_vtab *, sqlite3_vtab_cursor **cursor) {
  struct record_cursor *made = calloc(1, sizeof *made);
  *cursor = (sqlite3_vtab_cursor *)made;
  return made ? SQLITE_OK : SQLITE_NOMEM;
}

static int close_cursor(sqlite3_vtab_cursor *cursor) {
  scan_free(((struct record_cursor *)cursor)->scan);
  free(cursor);
  return SQLITE_OK;
}

static int next_row(sqlite3_vtab_cursor *base) {
  struct record_cursor *cursor = (struct record_cursor *)base;
  enum record_kind kind;
  struct error error;
  cursor->row++;
  if (scan_next(cursor->scan, &kind, &cursor->record, &error)) return SQLITE_OK;
  base->pVtab->zErrMsg = sqlite3_mprintf("%s", error.text);
  return SQLITE_ERROR;
}

static int rewind_cursor(sqlite3_vtab_cursor *base, int, const char *, int, sqlite3_value **) {
  struct record_cursor *cursor = (struct record_cursor *)base;
  const struct record_table *table = (struct record_table *)base->pVtab;
  scan_free(cursor->scan);
  cursor->row = 0;
  return (cursor->scan = scan_new(table->shared.source->reader, 1U << table->kind)) ? next_row(base)
                                                                                    : SQLITE_NOMEM;
}

static int is_at_end(sqlite3_vtab_cursor *cursor) {
  return !((struct record_cursor *)cursor)->record;
}

static int read_row_id(sqlite3_vtab_cursor *cursor, sqlite3_int64 *id) {
  *id = ((struct record_cursor *)cursor)->row;
  return SQLITE_OK;
}

// Follows an id to the number that the column shows. Any other value is returned as it is.
static int64_t number_of(const struct results *results, enum meaning meaning, int64_t value,
                         const struct span *record) {
  if (meaning >= STREAM_DEVICE && meaning <= STREAM) {
    const struct stream *stream = tables_row(results->tables, TABLE_STREAMS, value);
    if (meaning != STREAM_PID) return meaning == STREAM ? stream->cuda_id : stream->device;
    meaning = PID, value = stream->process;
  }
  if (meaning == PID)
    return ((const struct process *)tables_row(results->tables, TABLE_PROCESSES, value))->pid;
  return meaning == DURATION ? value - record->start_ns
         : meaning == KERNEL ? results->kernels.index_of_config[value]
                             : value;
}

static int read_field(sqlite3_vtab_cursor *base, sqlite3_context *context, int index) {
  const struct record_table *table = (struct record_table *)base->pVtab;
  const struct results *results = table->shared.source->results;
  const struct field *field = &table->fields[index];
  const void *record = ((struct record_cursor *)base)->record;
  int64_t value = number_of(results, field->meaning, column_integer(field->column, record), record);
  if (field->meaning > SHARE)
    sqlite3_result_text(context,
                        field->meaning == SHORT_NAME
                            ? source_texts_of_config(table->shared.texts, results, value)
                        : field->meaning == STRING ? table->shared.texts->items[value]
                        : field->meaning == WORD   ? field->words[value]
                                                   : direction_labels[value].name,
                        -1, SQLITE_STATIC);
  else if (value != UNKNOWN && field->meaning == SHARE)
    sqlite3_result_double(context, (double)value / SHARE_ONE);
  else if (value != UNKNOWN)
    sqlite3_result_int64(context, value);
  return SQLITE_OK;
}

// SQLite builds no index on a virtual table, so a join would decode all records again for each row.
// Each table is therefore wrapped in a view with a LIMIT. Such a view still streams when it is read
// alone, but in a join SQLite stores and indexes it.
int sql_records_create(sqlite3 *db, const struct source *source, const struct source_texts *texts) {
  static const sqlite3_module module = {.xCreate = connect_table,
                                        .xConnect = connect_table,
                                        .xBestIndex = plan,
                                        .xDisconnect = disconnect_table,
                                        .xDestroy = disconnect_table,
                                        .xOpen = open_cursor,
                                        .xClose = close_cursor,
                                        .xFilter = rewind_cursor,
                                        .xNext = next_row,
                                        .xEof = is_at_end,
                                        .xColumn = read_field,
                                        .xRowid = read_row_id};
  struct shared *shared = malloc(sizeof *shared);
  if (!shared) return SQLITE_NOMEM;
  *shared = (struct shared){source, texts};
  int status = sqlite3_create_module_v2(db, "records", &module, shared, free);
  for (enum record_kind kind = 0; status == SQLITE_OK && kind < RECORD_KIND_COUNT; kind++) {
    const char *name = table_names[kind];
    char sql[256];
    if (!name) continue;
    snprintf(
        sql, sizeof sql,
        "CREATE VIRTUAL TABLE _%s USING records(%d); CREATE VIEW %s AS SELECT * FROM _%s LIMIT -1",
        name, kind, name, name);
    status = sqlite3_exec(db, sql, nullptr, nullptr, nullptr);
  }
  return status;
}
