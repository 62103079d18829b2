// Builds the SQL tables in an in-memory database, so that no query can reach the trace's own file.
#include "reports/export/sql.h"

#include "reports/export/csv.h"
#include "reports/export/sql_records.h"
#include "reports/export/sql_results.h"
#include "schema/base/escape.h"
#include "schema/version.h"

#include <stdlib.h>

// The tables that users see. Names that start with an underscore are the virtual tables behind
// views.
#define OWN_TABLES "(SELECT name FROM main.sqlite_schema WHERE name NOT GLOB '_*' ORDER BY name)"

struct sql_database {
  sqlite3 *db;
  sqlite3_stmt *query;
  struct source_texts texts;
};

static char *as_utf8(const char *text) { return escape_copy(text, true); }

struct sql_database *sql_new(const struct source *source, struct error *error) {
  struct sql_database *database = calloc(1, sizeof *database);
  int status = database && source_texts_convert(&database->texts, source->results, as_utf8)
                   ? SQLITE_OK
                   : SQLITE_NOMEM;
  status = status ?: sqlite3_open_v2(":memory:", &database->db, SQLITE_OPEN_READWRITE | SQLITE_OPEN_CREATE | SQLITE_OPEN_NOMUTEX, nullptr)
                  ?: sql_results_create(database->db, source->results) ?: sql_records_create(database->db, source, &database->texts);
  if (status == SQLITE_OK) return database;
  error_set(error, "%s", sqlite3_errstr(status));
  sql_free(database);
  return nullptr;
}

void sql_free(struct sql_database *database) {
  if (!database) return;
  sqlite3_finalize(database->query);
  sqlite3_close(database->db);
  source_texts_free(&database->texts);
  free(database);
}

// Runs a query that gives one text, which the caller frees with sqlite3_free. Returns nullptr on
// failure.
static char *text_of(sqlite3 *db, const char *sql) {
  sqlite3_stmt *row;
  sqlite3_prepare_v2(db, sql, -1, &row, nullptr);
  char *text = row && sqlite3_step(row) == SQLITE_ROW
                   ? sqlite3_mprintf("%s", sqlite3_column_text(row, 0))
                   : nullptr;
  sqlite3_finalize(row);
  return text;
}

bool sql_prepare(struct sql_database *database, const char *query, struct error *error) {
  // ATTACH would let a query open or create files.
  sqlite3_limit(database->db, SQLITE_LIMIT_ATTACHED, 0);
  sqlite3_stmt *second = nullptr;
  if (sqlite3_prepare_v2(database->db, query, -1, &database->query, &query) ||
      sqlite3_prepare_v2(database->db, query, -1, &second, nullptr)) {
    struct error cause;
    error_set(&cause, "%.600s", sqlite3_errmsg(database->db));
    char *names = text_of(database->db, "SELECT group_concat(name, ', ') FROM " OWN_TABLES);
    error_set(error, "in the query: %s. The tables are %s", cause.text, names ?: "in the manual");
    sqlite3_free(names);
    return false;
  }
  bool alone = database->query && !second;
  sqlite3_finalize(second);
  if (!alone) return FAIL(error, "the query must be exactly one statement");
  return (sqlite3_stmt_readonly(database->query) && sqlite3_column_count(database->query)) ||
         FAIL(error, "a query can only read; for tables to change, use export --format sqlite");
}

bool sql_print(struct sql_database *database, FILE *out, struct error *error) {
  return csv_print(out, database->query) == SQLITE_DONE ||
         FAIL(error, "in the query: %s", sqlite3_errmsg(database->db));
}

// Copies every table into the database `target`, attached as `saved`. Messages call it `label`.
static bool copy_tables(struct sql_database *database, const char *target, const char *label,
                        struct error *error) {
  char *copies =
      text_of(database->db, "SELECT group_concat(printf('CREATE TABLE saved.%s AS SELECT * "
                            "FROM main.%s;', name, name), '') FROM " OWN_TABLES);
  char *sql = copies && target
                  ? sqlite3_mprintf("ATTACH %Q AS saved; PRAGMA saved.journal_mode = OFF; "
                                    "PRAGMA saved.application_id = %d; BEGIN; %s COMMIT",
                                    target, EXPORT_APPLICATION_ID, copies)
                  : nullptr;
  bool saved =
      (sql || FAIL_MEMORY(error)) && (!sqlite3_exec(database->db, sql, nullptr, nullptr, nullptr) ||
                                      FAIL(error, "%s: %s", label, sqlite3_errmsg(database->db)));
  sqlite3_free(copies);
  sqlite3_free(sql);
  return saved;
}

bool sql_save(struct sql_database *database, const char *path, struct error *error) {
  // The "./" stops SQLite from giving a special meaning to a name such as ":memory:".
  char *target = sqlite3_mprintf("%s%s", path[0] == '/' ? "" : "./", path);
  bool saved = copy_tables(database, target, path, error);
  sqlite3_free(target);
  return saved;
}

bool sql_stream(struct sql_database *database, FILE *out, struct error *error) {
  // For an empty name, SQLite makes a temporary database.
  if (!copy_tables(database, "", "standard output", error)) return false;
  sqlite3_int64 size;
  unsigned char *bytes = sqlite3_serialize(database->db, "saved", &size, 0);
  if (!bytes)
    return FAIL(error, "the database does not fit in memory, so name a file for it with -o");
  fwrite(bytes, 1, (size_t)size, out);
  sqlite3_free(bytes);
  return true;
}
