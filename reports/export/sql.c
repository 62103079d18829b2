// Queries run in a database in memory, so none can reach the trace's file.
#include "reports/export/sql.h"

#include "reports/export/csv.h"
#include "reports/export/sql_records.h"
#include "reports/export/sql_results.h"
#include "schema/base/escape.h"
#include "schema/version.h"

#include <stdlib.h>

#define OWN_TABLES "(SELECT name FROM main.sqlite_schema WHERE name NOT GLOB '_*' ORDER BY name)"

struct flat {
  sqlite3 *db;
  sqlite3_stmt *query;
  struct texts texts;
};

static char *as_utf8(const char *text) { return escape_copy(text, true); }

struct flat *flat_new(const struct source *source, struct error *error) {
  struct flat *flat = calloc(1, sizeof *flat);
  int status =
      flat && texts_convert(&flat->texts, source->results, as_utf8) ? SQLITE_OK : SQLITE_NOMEM;
  status = status ?: sqlite3_open_v2(":memory:", &flat->db, SQLITE_OPEN_READWRITE | SQLITE_OPEN_CREATE | SQLITE_OPEN_NOMUTEX, NULL)
                  ?: result_tables_create(flat->db, source->results) ?: record_tables_create(flat->db, source, &flat->texts);
  if (status == SQLITE_OK) return flat;
  error_set(error, "%s", sqlite3_errstr(status));
  flat_free(flat);
  return NULL;
}

void flat_free(struct flat *flat) {
  if (!flat) return;
  sqlite3_finalize(flat->query);
  sqlite3_close(flat->db);
  texts_free(&flat->texts);
  free(flat);
}

// Runs a query for one text, which the caller frees with sqlite3_free. NULL on failure.
static char *text_of(sqlite3 *db, const char *sql) {
  sqlite3_stmt *row;
  sqlite3_prepare_v2(db, sql, -1, &row, NULL);
  char *text = row && sqlite3_step(row) == SQLITE_ROW
                   ? sqlite3_mprintf("%s", sqlite3_column_text(row, 0))
                   : NULL;
  sqlite3_finalize(row);
  return text;
}

bool flat_prepare(struct flat *flat, const char *query, struct error *error) {
  sqlite3_limit(flat->db, SQLITE_LIMIT_ATTACHED, 0);
  sqlite3_stmt *second = NULL;
  if (sqlite3_prepare_v2(flat->db, query, -1, &flat->query, &query) ||
      sqlite3_prepare_v2(flat->db, query, -1, &second, NULL)) {
    struct error cause;
    error_set(&cause, "%.600s", sqlite3_errmsg(flat->db));
    char *names = text_of(flat->db, "SELECT group_concat(name, ', ') FROM " OWN_TABLES);
    error_set(error, "in the query: %s. The tables are %s", cause.text, names ?: "in the manual");
    sqlite3_free(names);
    return false;
  }
  bool alone = flat->query && !second;
  sqlite3_finalize(second);
  if (!alone) return FAIL(error, "the query must be exactly one statement");
  return (sqlite3_stmt_readonly(flat->query) && sqlite3_column_count(flat->query)) ||
         FAIL(error, "a query can only read; for tables to change, use export --format sqlite");
}

bool flat_print(struct flat *flat, FILE *out, struct error *error) {
  return csv_print(out, flat->query) == SQLITE_DONE ||
         FAIL(error, "in the query: %s", sqlite3_errmsg(flat->db));
}

// `target` is a name for SQLite, and `label` one for messages.
static bool copy_tables(struct flat *flat, const char *target, const char *label,
                        struct error *error) {
  char *copies = text_of(flat->db, "SELECT group_concat(printf('CREATE TABLE saved.%s AS SELECT * "
                                   "FROM main.%s;', name, name), '') FROM " OWN_TABLES);
  char *sql = copies && target
                  ? sqlite3_mprintf("ATTACH %Q AS saved; PRAGMA saved.journal_mode = OFF; "
                                    "PRAGMA saved.application_id = %d; BEGIN; %s COMMIT",
                                    target, EXPORT_APPLICATION_ID, copies)
                  : NULL;
  bool saved =
      (sql || FAIL_MEMORY(error)) && (!sqlite3_exec(flat->db, sql, NULL, NULL, NULL) ||
                                      FAIL(error, "%s: %s", label, sqlite3_errmsg(flat->db)));
  sqlite3_free(copies);
  sqlite3_free(sql);
  return saved;
}

bool flat_save(struct flat *flat, const char *path, struct error *error) {
  // The prefix keeps SQLite from reading a name such as ":memory:" as anything else.
  char *target = sqlite3_mprintf("%s%s", path[0] == '/' ? "" : "./", path);
  bool saved = copy_tables(flat, target, path, error);
  sqlite3_free(target);
  return saved;
}

// An empty name gives a temporary database.
bool flat_stream(struct flat *flat, FILE *out, struct error *error) {
  if (!copy_tables(flat, "", "standard output", error)) return false;
  sqlite3_int64 size;
  unsigned char *bytes = sqlite3_serialize(flat->db, "saved", &size, 0);
  if (!bytes)
    return FAIL(error, "the database does not fit in memory, so name a file for it with -o");
  fwrite(bytes, 1, (size_t)size, out);
  sqlite3_free(bytes);
  return true;
}
