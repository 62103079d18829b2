// Reads one table of an export, tolerating what is absent: Nsight Systems creates a table only when
// it has a row for it, and adds columns with each release. SQLite takes as long to decode the rows
// as the importer takes to use them, so a second thread decodes them and passes them on in batches.
#include "analyzer/import/nsys/table.h"

#include "schema/base/queue.h"

#include <pthread.h>
#include <stdatomic.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

// With a nullptr column, this asks whether the table exists.
static bool has(sqlite3 *db, const char *table, const char *column) {
  return sqlite3_table_column_metadata(db, "main", table, column, nullptr, nullptr, nullptr,
                                       nullptr, nullptr) == SQLITE_OK;
}

enum { BATCH_ROWS = 1024, BATCHES = 4 };

struct batch {
  size_t count, text_size;
  struct nsys_row rows[BATCH_ROWS];
  // A batch is sent once this is half full, so one more text always fits.
  char texts[2 * (TRACE_MAX_TEXT_BYTES + 1)];
};

struct reading {
  sqlite3 *db;
  char *sql;
  int places[NSYS_MAX_COLUMNS]; // for each argument of take_row, its position in a row's values
  int text_at;                  // which argument is text, or UNKNOWN
  int status;
  atomic_bool stop;
  struct queue *filled, *spare; // of pointers into `batches`
  struct batch *filling;
  struct batch batches[BATCHES];
};

static bool create_queues(struct reading *reading) {
  reading->filled = queue_new(BATCHES, sizeof(struct batch *));
  reading->spare = queue_new(BATCHES, sizeof(struct batch *));
  if (!reading->filled || !reading->spare) return false;
  reading->filling = reading->batches;
  for (struct batch *batch = reading->batches + 1; batch < reading->batches + BATCHES; batch++)
    queue_push(reading->spare, &batch);
  return true;
}

// Passes the current batch to the importing thread, and waits for an empty one.
static void send_batch(struct reading *reading) {
  queue_push(reading->filled, &reading->filling);
  queue_pop(reading->spare, &reading->filling);
  reading->filling->count = reading->filling->text_size = 0;
}

// An SQL function in the WHERE clause receives each row, which is much faster than returning rows
// through sqlite3_step. Its result is NULL to go on, or true to end the query through its LIMIT 1.
static void take_row(sqlite3_context *call, int count, sqlite3_value **values) {
  struct reading *reading = sqlite3_user_data(call);
  struct batch *batch = reading->filling;
  struct nsys_row *row = &batch->rows[batch->count++];
  row->text = nullptr;
  for (int i = 0; i < count; i++) {
    const char *text =
        i == reading->text_at ? (const char *)sqlite3_value_text(values[i]) : nullptr;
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
  send_batch(reading);
  if (reading->stop) sqlite3_result_int(call, true);
}

static void *read_rows(void *context) {
  struct reading *reading = context;
  reading->status =
      sqlite3_create_function(reading->db, "take_row", -1, SQLITE_UTF8 | SQLITE_DIRECTONLY, reading,
                              take_row, nullptr, nullptr)
          ?: sqlite3_exec(reading->db, reading->sql, nullptr, nullptr, nullptr);
  queue_push(reading->filled, &reading->filling);
  queue_close(reading->filled);
  return nullptr;
}

// Builds the query from the columns that exist. The others are set to UNKNOWN once, in every row.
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
  for (struct batch *batch; queue_pop(reading->filled, &batch);) {
    for (size_t i = 0; i < batch->count && !builder->failed; i++) visit(context, &batch->rows[i]);
    reading->stop = builder->failed;
    queue_push(reading->spare, &batch);
  }
}

void nsys_read(sqlite3 *db, struct builder *builder, const char *table, const char *columns,
               nsys_visitor *visit, void *context) {
  if (builder->failed || !has(db, table, nullptr)) return;
  struct reading *reading = calloc(1, sizeof *reading);
  pthread_t thread;
  if (reading) reading->db = db, reading->text_at = UNKNOWN;
  if (reading && write_query(reading, table, columns) && create_queues(reading) &&
      !pthread_create(&thread, nullptr, read_rows, reading)) {
    visit_rows(reading, builder, visit, context);
    pthread_join(thread, nullptr);
    if (reading->status)
      builder_fail(builder, "damaged: table %s cannot be read (%s); export it again", table,
                   sqlite3_errstr(reading->status));
  } else {
    builder_fail(builder, "out of memory or threads");
  }
  if (!reading) return;
  queue_free(reading->filled);
  queue_free(reading->spare);
  sqlite3_free(reading->sql);
  free(reading);
}
