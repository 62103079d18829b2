// Nsight Systems makes a table only when it has a row for it, and adds columns with each release.
// Decoding the rows takes as long as all that is done with them, so a second thread does it.
#include "analyzer/import/nsys/table.h"

#include "schema/base/queue.h"

#include <pthread.h>
#include <stdatomic.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

static bool has(sqlite3 *db, const char *table, const char *column) {
  return sqlite3_table_column_metadata(db, "main", table, column, NULL, NULL, NULL, NULL, NULL) ==
         SQLITE_OK;
}

enum { BATCH_ROWS = 1024, BATCHES = 4 };

// One with no rows is the last.
struct batch {
  size_t count, text_size;
  struct nsys_row rows[BATCH_ROWS];
  char texts[2 * (TRACE_MAX_TEXT_BYTES + 1)];
};

struct reading {
  sqlite3 *db;
  char *sql;
  int places[NSYS_MAX_COLUMNS], text_at, status;
  atomic_bool stop;
  sem_t filled, emptied;
  size_t filling;
  struct batch batches[BATCHES];
};

static void hand_over(struct reading *reading) {
  sem_post(&reading->filled);
  semaphore_await(&reading->emptied);
  struct batch *next = &reading->batches[++reading->filling % BATCHES];
  next->count = next->text_size = 0;
}

// SQLite hands a row to a function much faster than it steps out with one. It is true to stop.
static void take_row(sqlite3_context *call, int count, sqlite3_value **values) {
  struct reading *reading = sqlite3_user_data(call);
  struct batch *batch = &reading->batches[reading->filling % BATCHES];
  struct nsys_row *row = &batch->rows[batch->count++];
  row->text = NULL;
  for (int i = 0; i < count; i++) {
    const char *text = i == reading->text_at ? (const char *)sqlite3_value_text(values[i]) : NULL;
    int64_t value = i == reading->text_at ? 0 : sqlite3_value_int64(values[i]);
    row->values[reading->places[i]] =
        value || sqlite3_value_type(values[i]) != SQLITE_NULL ? value : UNKNOWN;
    if (!text) continue;
    size_t length = strnlen(text, TRACE_MAX_TEXT_BYTES);
    row->text = batch->texts + batch->text_size;
    *(char *)mempcpy(batch->texts + batch->text_size, text, length) = 0;
    batch->text_size += length + 1;
  }
  if (batch->count < BATCH_ROWS && batch->text_size <= TRACE_MAX_TEXT_BYTES) return;
  hand_over(reading);
  if (reading->stop) sqlite3_result_int(call, true);
}

static void *read_rows(void *context) {
  struct reading *reading = context;
  reading->status =
      sqlite3_create_function(reading->db, "take_row", -1, SQLITE_UTF8 | SQLITE_DIRECTONLY, reading,
                              take_row, NULL, NULL)
          ?: sqlite3_exec(reading->db, reading->sql, NULL, NULL, NULL);
  if (reading->batches[reading->filling % BATCHES].count) hand_over(reading);
  sem_post(&reading->filled);
  return NULL;
}

static bool write_query(struct reading *reading, const char *table, const char *columns) {
  sqlite3_str *sql = sqlite3_str_new(reading->db);
  sqlite3_str_appendf(sql, "SELECT 1 FROM %s WHERE take_row(", table);
  char name[64];
  for (int at = 0, count = 0, length;
       at < NSYS_MAX_COLUMNS && sscanf(columns, "%63s%n", name, &length) == 1;
       at++, columns += length) {
    if (!has(reading->db, table, name + (*name == '$'))) {
      for (size_t i = 0; i < (size_t)BATCHES * BATCH_ROWS; i++)
        reading->batches[i % BATCHES].rows[i / BATCHES].values[at] = UNKNOWN;
      continue;
    }
    sqlite3_str_appendf(sql, "%s\"%w\"", count ? ", " : "", name + (*name == '$'));
    if (*name == '$') reading->text_at = count;
    reading->places[count++] = at;
  }
  sqlite3_str_appendall(sql, ") LIMIT 1");
  return (reading->sql = sqlite3_str_finish(sql));
}

static void visit_rows(struct reading *reading, const struct builder *builder, nsys_visitor *visit,
                       void *context) {
  for (size_t at = 0;; at++) {
    const struct batch *batch = &reading->batches[at % BATCHES];
    semaphore_await(&reading->filled);
    if (!batch->count) return;
    for (size_t i = 0; i < batch->count && !builder->failed; i++) visit(context, &batch->rows[i]);
    reading->stop = builder->failed;
    sem_post(&reading->emptied);
  }
}

void nsys_read(sqlite3 *db, struct builder *builder, const char *table, const char *columns,
               nsys_visitor *visit, void *context) {
  if (builder->failed || !has(db, table, NULL)) return;
  struct reading *reading = calloc(1, sizeof *reading);
  pthread_t thread;
  if (reading) reading->db = db, reading->text_at = UNKNOWN;
  if (reading && write_query(reading, table, columns) && !sem_init(&reading->filled, 0, 0) &&
      !sem_init(&reading->emptied, 0, BATCHES - 1) &&
      !pthread_create(&thread, NULL, read_rows, reading)) {
    visit_rows(reading, builder, visit, context);
    pthread_join(thread, NULL);
    if (reading->status)
      builder_fail(builder, "damaged: table %s cannot be read (%s); export it again", table,
                   sqlite3_errstr(reading->status));
  } else {
    builder_fail(builder, "out of memory or threads");
  }
  if (reading) sqlite3_free(reading->sql);
  free(reading);
}
