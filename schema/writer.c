// Buffers rows and records in memory, and writes those that are new or changed at each commit.
#include "schema/writer.h"

#include "schema/base/array.h"
#include "schema/base/hashmap.h"
#include "schema/chunk.h"
#include "schema/open.h"
#include "schema/table_io.h"
#include "schema/version.h"

#include <stdlib.h>
#include <string.h>

static const char schema_sql[] = {
#embed "schema.sql" suffix(, '\0')
};

struct packed_chunk {
  enum record_kind kind;
  size_t count, size;
  int64_t start_ns;
  void *data;
};

struct table_state {
  sqlite3_stmt *store;
  struct hashmap ids;     // from the key of an interned row to its id
  ARRAY(bool) is_changed; // by id
  ARRAY(int64_t) changed; // the ids that the next commit must store
};

struct writer {
  sqlite3 *db;
  sqlite3_stmt *store_chunk;
  struct tables tables;
  struct table_state state[TABLE_COUNT];
  ARRAY(int64_t) records[RECORD_KIND_COUNT];
  ARRAY(struct packed_chunk) chunks;
  bool is_private;
  int status; // the SQLite status of the first failure
};

static bool enough_memory(struct writer *writer, bool enough) {
  if (!enough && writer->status == SQLITE_OK) writer->status = SQLITE_NOMEM;
  return enough;
}

static int create_schema(struct writer *writer) {
  // Syncing each commit would keep the profiled program waiting. Without a sync, a commit still
  // survives a killed process, though not a power cut.
  char *sql = sqlite3_mprintf("PRAGMA synchronous = OFF; BEGIN; PRAGMA application_id = %d;"
                              "PRAGMA user_version = %d; %s",
                              TRACE_APPLICATION_ID, TRACE_FORMAT_VERSION, schema_sql);
  int status = sql ? sqlite3_exec(writer->db, sql, nullptr, nullptr, nullptr) : SQLITE_NOMEM;
  sqlite3_free(sql);
  for (enum table table = 0; status == SQLITE_OK && table < TABLE_COUNT; table++)
    status = table_io_prepare_store(writer->db, table, &writer->state[table].store);
  if (status != SQLITE_OK) return status;
  return sqlite3_prepare_v2(writer->db, "INSERT INTO chunks VALUES (?, ?, ?, ?, ?, ?)", -1,
                            &writer->store_chunk, nullptr);
}

struct writer *writer_new(const char *path, const struct run *run, struct error *error) {
  struct writer *writer = calloc(1, sizeof *writer);
  // The prefix keeps SQLite from reading a name such as ":memory:" or "file:x" as anything else.
  char *plain = sqlite3_mprintf("%s%s", !path || path[0] == '/' ? "" : "./", path ?: "");
  bool made = (writer && plain) || FAIL_MEMORY(error);
  if (made) {
    writer->is_private = !path;
    writer->status = sqlite3_open_v2(plain, &writer->db, SQLITE_OPEN_READWRITE | SQLITE_OPEN_CREATE,
                                     VFS_WITHOUT_LOCKS);
    if (writer->status == SQLITE_OK) writer->status = create_schema(writer);
    made = writer_append(writer, TABLE_RUN, run) == 0 ? writer_commit(writer, false, error)
                                                      : FAIL_MEMORY(error);
  }
  sqlite3_free(plain);
  if (made) return writer;
  writer_free(writer);
  return nullptr;
}

void writer_free(struct writer *writer) {
  if (writer) sqlite3_close(writer_release(writer));
}

sqlite3 *writer_release(struct writer *writer) {
  sqlite3 *db = writer->db;
  for (struct table_state *state = writer->state; state < writer->state + TABLE_COUNT; state++) {
    sqlite3_finalize(state->store);
    hashmap_clear(&state->ids);
    free(state->is_changed.items);
    free(state->changed.items);
  }
  for (size_t kind = 0; kind < RECORD_KIND_COUNT; kind++) free(writer->records[kind].items);
  for (size_t i = 0; i < writer->chunks.count; i++) free(writer->chunks.items[i].data);
  free(writer->chunks.items);
  sqlite3_finalize(writer->store_chunk);
  tables_free(&writer->tables);
  free(writer);
  return db;
}

const struct tables *writer_tables(const struct writer *writer) { return &writer->tables; }

void *writer_edit(struct writer *writer, enum table table, int64_t id) {
  struct table_state *state = &writer->state[table];
  if (!state->is_changed.items[id])
    state->is_changed.items[id] = enough_memory(writer, ARRAY_PUSH(&state->changed, id));
  return tables_row(&writer->tables, table, id);
}

int64_t writer_append(struct writer *writer, enum table table, const void *row) {
  size_t id = writer->tables.of[table].count;
  struct table_state *state = &writer->state[table];
  if (tables_invalid_column(&writer->tables, &table_layouts[table], row) ||
      !enough_memory(writer, ARRAY_RESERVE(&state->is_changed, id + 1) &&
                                 tables_append(&writer->tables, table, row)))
    return UNKNOWN;
  state->is_changed.items[id] = false;
  writer_edit(writer, table, (int64_t)id);
  return (int64_t)id;
}

bool writer_replace(struct writer *writer, enum table table, int64_t id, const void *row) {
  writer_edit(writer, table, id);
  return enough_memory(writer, tables_replace(&writer->tables, table, id, row));
}

static int64_t intern(struct writer *writer, enum table table, const void *row, const void *key,
                      size_t key_size) {
  struct hashmap *ids = &writer->state[table].ids;
  int64_t id = hashmap_find(ids, key, key_size);
  if (id == UNKNOWN && (id = writer_append(writer, table, row)) != UNKNOWN)
    enough_memory(writer, hashmap_add(ids, key, key_size, id));
  return id;
}

int64_t writer_intern(struct writer *writer, enum table table, const void *row, size_t key_size) {
  return intern(writer, table, row, row, key_size);
}

int64_t writer_string(struct writer *writer, const char *text) {
  return intern(writer, TABLE_STRINGS, &(struct string){text}, text, strlen(text));
}

bool writer_note(struct writer *writer, enum note_topic topic, const char *text) {
  int64_t next = (int64_t)writer->tables.of[TABLE_NOTES].count;
  return intern(writer, TABLE_NOTES, &(struct note){text, topic}, text, strlen(text)) == next;
}

// Sorts the buffered records of one kind by start time, and encodes them as a chunk for the next
// commit. A private trace is read straight back, so it is not compressed.
static void pack_records(struct writer *writer, enum record_kind kind) {
  const struct layout *layout = &record_layouts[kind];
  int64_t *records = writer->records[kind].items;
  struct packed_chunk chunk = {kind, .count = writer->records[kind].count / layout->column_count};
  writer->records[kind].count = 0;
  if (!chunk.count || writer->status != SQLITE_OK) return;
  size_t in_order = 1;
  while (in_order < chunk.count &&
         records[in_order * layout->column_count] >= records[(in_order - 1) * layout->column_count])
    in_order++;
  if (in_order < chunk.count) array_sort(records, chunk.count, layout->size, compare_integers);
  chunk.start_ns = records[0];
  chunk.data = chunk_encode(kind, records, chunk.count, !writer->is_private, &chunk.size);
  if (!enough_memory(writer, chunk.data && ARRAY_PUSH(&writer->chunks, chunk))) free(chunk.data);
}

bool writer_record(struct writer *writer, enum record_kind kind, const void *record) {
  const struct layout *layout = &record_layouts[kind];
  const int64_t *values = record;
  typeof(*writer->records) *records = &writer->records[kind];
  if (tables_invalid_column(&writer->tables, layout, record) || values[1] < values[0] ||
      !enough_memory(writer, ARRAY_RESERVE(records, records->count + layout->column_count)))
    return false;
  if (kind == RECORD_KERNEL) {
    const struct kernel_record *kernel = record;
    struct config *config = writer_edit(writer, TABLE_CONFIGS, kernel->config);
    int64_t duration_ns = kernel->end_ns - kernel->start_ns;
    if (duration_ns > INT64_MAX - config->total_ns) return false;
    config->launches++;
    config->total_ns += duration_ns;
  }
  memcpy(records->items + records->count, record, layout->size);
  records->count += layout->column_count;
  if (records->count == CHUNK_MAX_RECORDS * layout->column_count) pack_records(writer, kind);
  return true;
}

static void store_chunks(struct writer *writer) {
  sqlite3_stmt *store = writer->store_chunk;
  struct run *run = writer_edit(writer, TABLE_RUN, 0);
  for (size_t i = 0; i < writer->chunks.count; i++) {
    struct packed_chunk *chunk = &writer->chunks.items[i];
    if (writer->status == SQLITE_OK) {
      sqlite3_bind_int64(store, 1, run->chunk_count++);
      sqlite3_bind_int64(store, 2, chunk_crc(chunk->kind, chunk->data, chunk->size));
      sqlite3_bind_int(store, 3, chunk->kind);
      sqlite3_bind_int64(store, 4, (int64_t)chunk->count);
      sqlite3_bind_int64(store, 5, chunk->start_ns);
      sqlite3_bind_blob64(store, 6, chunk->data, chunk->size, SQLITE_STATIC);
      sqlite3_step(store);
      writer->status = sqlite3_reset(store);
    }
    free(chunk->data);
  }
  writer->chunks.count = 0;
}

static void store_rows(struct writer *writer, enum table table) {
  struct table_state *state = &writer->state[table];
  for (size_t i = 0; i < state->changed.count; i++) {
    int64_t id = state->changed.items[i];
    state->is_changed.items[id] = false;
    if (writer->status == SQLITE_OK)
      writer->status =
          table_io_store(state->store, table, id, tables_row(&writer->tables, table, id));
  }
  state->changed.count = 0;
}

bool writer_commit(struct writer *writer, bool last, struct error *error) {
  // On the first commit, the transaction that created the schema is still open.
  if (writer->status == SQLITE_OK && sqlite3_get_autocommit(writer->db))
    writer->status = sqlite3_exec(writer->db, last ? "PRAGMA synchronous = NORMAL; BEGIN" : "BEGIN",
                                  nullptr, nullptr, nullptr);
  for (enum record_kind kind = 0; kind < RECORD_KIND_COUNT; kind++) pack_records(writer, kind);
  store_chunks(writer);
  for (enum table table = 0; table < TABLE_COUNT; table++) store_rows(writer, table);
  if (writer->status == SQLITE_OK)
    writer->status = sqlite3_exec(writer->db, "COMMIT", nullptr, nullptr, nullptr);
  if (writer->status == SQLITE_OK) return true;
  sqlite3_exec(writer->db, "ROLLBACK", nullptr, nullptr, nullptr);
  return FAIL(error, "%s", sqlite3_errstr(writer->status));
}
