// Stores and loads the rows of the plain tables, with SQL that is generated from their layouts.
#include "schema/table_io.h"

#include "schema/base/array.h"
#include "schema/open.h"

#include <endian.h>
#include <string.h>
#include <zlib.h>

// SQLite has no checksums of its own, and a flipped bit here would be a wrong figure in a report.
static int64_t row_crc(const struct layout *layout, const void *row) {
  uLong crc = 0;
  for (size_t c = 0; c < layout->column_count; c++) {
    const struct column *column = &layout->columns[c];
    if (column->type != COLUMN_TEXT) {
      uint64_t bytes = htole64((uint64_t)column_integer(column, row));
      crc = crc32_z(crc, (const Bytef *)&bytes, sizeof bytes);
    } else if (column_text(column, row)) {
      const char *text = column_text(column, row);
      crc = crc32_z(crc, (const Bytef *)text, strlen(text) + 1);
    }
  }
  return (int64_t)crc;
}

static void append_names(sqlite3_str *sql, const struct layout *layout) {
  sqlite3_str_appendall(sql, "id, crc");
  for (size_t c = 0; c < layout->column_count; c++)
    sqlite3_str_appendf(sql, ", %s", layout->columns[c].name);
}

static int prepare(sqlite3 *db, sqlite3_str *sql, sqlite3_stmt **statement) {
  char *text = sqlite3_str_finish(sql);
  int status = text ? sqlite3_prepare_v2(db, text, -1, statement, nullptr) : SQLITE_NOMEM;
  sqlite3_free(text);
  return status;
}

int table_io_prepare_store(sqlite3 *db, enum table table, sqlite3_stmt **statement) {
  const struct layout *layout = &table_layouts[table];
  sqlite3_str *sql = sqlite3_str_new(db);
  sqlite3_str_appendf(sql, "REPLACE INTO %s (", layout->name);
  append_names(sql, layout);
  sqlite3_str_appendall(sql, ") VALUES (?, ?");
  for (size_t c = 0; c < layout->column_count; c++) sqlite3_str_appendall(sql, ", ?");
  sqlite3_str_appendall(sql, ")");
  return prepare(db, sql, statement);
}

int table_io_store(sqlite3_stmt *statement, enum table table, int64_t id, const void *row) {
  const struct layout *layout = &table_layouts[table];
  sqlite3_bind_int64(statement, 1, id);
  sqlite3_bind_int64(statement, 2, row_crc(layout, row));
  for (int c = 0; c < (int)layout->column_count; c++) {
    const struct column *column = &layout->columns[c];
    if (column->type == COLUMN_TEXT)
      sqlite3_bind_text(statement, c + 3, column_text(column, row), -1, SQLITE_STATIC);
    else if (column_integer(column, row) == UNKNOWN)
      sqlite3_bind_null(statement, c + 3);
    else
      sqlite3_bind_int64(statement, c + 3, column_integer(column, row));
  }
  sqlite3_step(statement);
  return sqlite3_reset(statement);
}

struct loading {
  enum table table;
  int64_t room_bytes; // how much more text the file could hold
};

static bool load_row(sqlite3_stmt *statement, struct loading *loading, struct tables *tables,
                     struct error *error) {
  const struct layout *layout = &table_layouts[loading->table];
  union row largest = {};
  for (int c = 0; c < (int)layout->column_count; c++) {
    char *member = (char *)&largest + layout->columns[c].offset;
    int type = sqlite3_column_type(statement, c + 2);
    if (layout->columns[c].type != COLUMN_TEXT) {
      *(int64_t *)member = type == SQLITE_NULL ? UNKNOWN : sqlite3_column_int64(statement, c + 2);
    } else if (type != SQLITE_NULL) {
      if (!(*(const unsigned char **)member = sqlite3_column_text(statement, c + 2)))
        return FAIL_MEMORY(error);
      loading->room_bytes -= sqlite3_column_bytes(statement, c + 2);
    }
  }
  size_t id = tables->of[loading->table].count;
  // A generated column, or one with a default, can yield far more text than the file holds, and so
  // exhaust memory.
  if (loading->room_bytes < 0)
    return FAIL(error, "damaged: table %s has more text than the file has bytes", layout->name);
  if (sqlite3_column_int64(statement, 0) != (int64_t)id)
    return FAIL(error, "damaged: row %zu of table %s is missing", id, layout->name);
  if (sqlite3_column_type(statement, 1) != SQLITE_NULL &&
      sqlite3_column_int64(statement, 1) != row_crc(layout, &largest))
    return FAIL(error, "damaged: row %zu of table %s fails its checksum", id, layout->name);
  const struct column *invalid = tables_invalid_column(tables, layout, &largest);
  if (invalid)
    return FAIL(error, "damaged: row %zu of table %s has an impossible %s", id, layout->name,
                invalid->name);
  return tables_append(tables, loading->table, &largest) || FAIL_MEMORY(error);
}

static bool load_table(sqlite3 *db, struct loading loading, struct tables *tables,
                       struct error *error) {
  const struct layout *layout = &table_layouts[loading.table];
  sqlite3_stmt *statement = nullptr;
  sqlite3_str *sql = sqlite3_str_new(db);
  sqlite3_str_appendall(sql, "SELECT ");
  append_names(sql, layout);
  sqlite3_str_appendf(sql, " FROM %s ORDER BY id", layout->name);
  int status = prepare(db, sql, &statement);
  bool loaded = true;
  if (status == SQLITE_OK)
    while (loaded && (status = sqlite3_step(statement)) == SQLITE_ROW)
      loaded = load_row(statement, &loading, tables, error);
  loaded = loaded && (status == SQLITE_DONE || database_failed(db, status, error));
  sqlite3_finalize(statement);
  return loaded;
}

// Format 3 lacks the later tables. If a damaged trace does, the records that refer to them show it.
static bool is_absent(sqlite3 *db, enum table table) {
  return table >= TABLE_FIRST_OF_FORMAT_4 &&
         sqlite3_table_column_metadata(db, nullptr, table_layouts[table].name, nullptr, nullptr,
                                       nullptr, nullptr, nullptr, nullptr) == SQLITE_ERROR;
}

bool table_io_load(sqlite3 *db, struct tables *tables, struct error *error) {
  int pages = 0, page_bytes = 0;
  int status = database_integer(db, "PRAGMA page_count", &pages)
                   ?: database_integer(db, "PRAGMA page_size", &page_bytes);
  bool loaded = status == SQLITE_OK || database_failed(db, status, error);
  for (enum table table = 0; loaded && table < TABLE_COUNT; table++)
    loaded = is_absent(db, table) ||
             load_table(db, (struct loading){table, (int64_t)pages * page_bytes}, tables, error);
  return loaded;
}

bool table_io_count_unknown(sqlite3 *db, int *count, struct error *error) {
  // SQLite ignores case in table names, and keeps the prefix "sqlite_" for its own tables.
  sqlite3_str *sql = sqlite3_str_new(db);
  sqlite3_str_appendall(sql, "SELECT count(*) FROM sqlite_master WHERE type = 'table' AND "
                             "name NOT GLOB 'sqlite_*' AND lower(name) NOT IN ('chunks'");
  for (enum table table = 0; table < TABLE_COUNT; table++)
    sqlite3_str_appendf(sql, ", %Q", table_layouts[table].name);
  sqlite3_str_appendall(sql, ")");
  char *text = sqlite3_str_finish(sql);
  int status = text ? database_integer(db, text, count) : SQLITE_NOMEM;
  sqlite3_free(text);
  return status == SQLITE_OK || database_failed(db, status, error);
}
