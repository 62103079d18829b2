// Loads a trace's tables, and merges its chunks, each sorted by start time, into one ordered
// stream.
#include "schema/reader.h"

#include "schema/base/array.h"
#include "schema/chunk.h"
#include "schema/chunk_prefetch.h"
#include "schema/open.h"
#include "schema/table_io.h"

#include <inttypes.h>
#include <stdlib.h>
#include <string.h>

// Chunks that overlap in time must be held decoded together. A real trace needs a few megabytes for
// that, and this limit stops a malformed one from using all memory.
#define MAX_OPEN_BYTES ((size_t)1 << 30)

// A row of the chunks table, without its data.
struct chunk_entry {
  int64_t id, kind, count, start_ns, crc;
};

struct reader {
  sqlite3 *db;
  int64_t shift_ns, samples;
  struct tables tables;
  ARRAY(struct chunk_entry) chunks; // sorted by start time
  int unknown_tables;
};

// A position in a decoded chunk.
struct cursor {
  enum record_kind kind;
  size_t width;
  int64_t *records, *next, *end;
};

// The start time of the cursor's next record is copied here, so that most heap operations need not
// read any record.
struct heap_entry {
  int64_t start_ns;
  struct cursor *cursor;
};

// A scan keeps its open chunks in a min-heap, ordered by the start of their next records. The
// parent of entry n is n / 2, so the top has only one child, and a single comparison tells whether
// it stays on top.
struct scan {
  struct reader *reader;
  unsigned kinds;
  unsigned dropped_kinds; // these are not read from chunk `dropped_from` on
  size_t dropped_from;
  size_t waiting, next_queued; // the next chunk to open, and the next to prefetch
  int64_t waiting_ns;          // when the next chunk to open starts
  struct prefetch *prefetch;
  ARRAY(struct heap_entry) heap;
  size_t open_bytes;
};

static int compare_entries(const void *left, const void *right) {
  const struct chunk_entry *a = left, *b = right;
  return COMPARE(a->start_ns, b->start_ns) ?: COMPARE(a->id, b->id);
}

static bool add_entry(struct reader *reader, sqlite3_stmt *row, struct error *error) {
  struct chunk_entry entry = {sqlite3_column_int64(row, 0), sqlite3_column_int64(row, 1),
                              sqlite3_column_int64(row, 2), sqlite3_column_int64(row, 3),
                              sqlite3_column_int64(row, 4)};
  // The kind must fit the 32 bits that seed the CRC, or damage to its high bits would go unseen.
  if (entry.id != (int64_t)reader->chunks.count || (uint64_t)entry.kind > UINT32_MAX ||
      (entry.kind < RECORD_KIND_COUNT && (entry.count < 1 || entry.count > CHUNK_MAX_RECORDS)))
    return FAIL(error, "damaged: chunk %zu is missing or has an impossible header",
                reader->chunks.count);
  if (entry.kind == RECORD_SAMPLE && (reader->samples += entry.count) > TRACE_MAX_SAMPLES)
    return FAIL(error, "it has more than %d counter samples, which is the limit",
                TRACE_MAX_SAMPLES);
  return ARRAY_PUSH(&reader->chunks, entry) || FAIL_MEMORY(error);
}

static bool list_chunks(struct reader *reader, struct error *error) {
  sqlite3_stmt *row = nullptr;
  int status = sqlite3_prepare_v2(
      reader->db, "SELECT id, kind, count, start_ns, ifnull(crc, -1) FROM chunks ORDER BY id", -1,
      &row, nullptr);
  bool listed = true;
  if (status == SQLITE_OK)
    while (listed && (status = sqlite3_step(row)) == SQLITE_ROW)
      listed = add_entry(reader, row, error);
  sqlite3_finalize(row);
  if (!listed) return false;
  if (status != SQLITE_DONE) return database_failed(reader->db, status, error);
  const struct run *run = tables_row(&reader->tables, TABLE_RUN, 0);
  if (run->chunk_count != (int64_t)reader->chunks.count)
    return FAIL(error, "damaged: it has %zu chunks of %" PRId64, reader->chunks.count,
                run->chunk_count);
  array_sort(reader->chunks.items, reader->chunks.count, sizeof(struct chunk_entry),
             compare_entries);
  return true;
}

static bool load(sqlite3 *db, void *context, struct error *error) {
  struct reader *reader = context;
  tables_free(&reader->tables);
  reader->chunks.count = reader->samples = 0;
  return table_io_load(db, &reader->tables, error) &&
         (reader->tables.of[TABLE_RUN].count == 1 ||
          FAIL(error, "damaged: table run does not have exactly one row")) &&
         table_io_count_unknown(db, &reader->unknown_tables, error) && list_chunks(reader, error);
}

struct fetching {
  int64_t id;
  void *data; // for the caller to free, even after a failure
  size_t size;
};

// A chunk that cannot be read gets empty data, so it is reported as damaged only when it is needed.
static bool select_chunk(sqlite3 *db, void *context, struct error *error) {
  struct fetching *chunk = context;
  sqlite3_stmt *row;
  sqlite3_prepare_v2(db, "SELECT data FROM chunks WHERE id = ?", -1, &row, nullptr);
  bool found =
      row && sqlite3_bind_int64(row, 1, chunk->id) == SQLITE_OK && sqlite3_step(row) == SQLITE_ROW;
  const void *data = found ? sqlite3_column_blob(row, 0) : nullptr;
  if (sqlite3_errcode(db) == SQLITE_NOMEM) error_note_oom();
  free(chunk->data);
  chunk->size = data ? (size_t)sqlite3_column_bytes(row, 0) : 0;
  chunk->data = malloc(chunk->size + 1);
  if (chunk->data && data) memcpy(chunk->data, data, chunk->size);
  sqlite3_finalize(row);
  return chunk->data || FAIL_MEMORY(error);
}

// A stored chunk never changes, but until the run has finished, the B-tree pages that lead to it
// do. So in a live trace, a fetch that overlaps a commit must be repeated.
static bool fetch_chunk(struct reader *reader, struct fetching *chunk, struct error *error) {
  const struct run *run = tables_row(&reader->tables, TABLE_RUN, 0);
  return run->finished ? select_chunk(reader->db, chunk, error)
                       : database_read(&reader->db, select_chunk, chunk, error);
}

// The CRC is seeded with the kind, so it tells a newer release's kind from a corrupt one. A chunk
// with no CRC proves nothing, and counts as damaged.
static bool check_unknown_chunk(struct reader *reader, const struct chunk_entry *entry,
                                struct error *error) {
  struct fetching chunk = {entry->id};
  bool valid =
      fetch_chunk(reader, &chunk, error) &&
      (entry->crc == chunk_crc((uint32_t)entry->kind, chunk.data, chunk.size) ||
       FAIL(error, "damaged: chunk %" PRId64 " is of an unknown kind and fails its checksum",
            entry->id));
  free(chunk.data);
  return valid;
}

// Drops the chunks whose kind this release does not know, and adds a note if there are any such
// chunks or tables. The note is the same for every trace, so a job of many ranks shows it once.
static bool skip_unknown(struct reader *reader, struct error *error) {
  static const struct note note = {
      "The trace has kinds of records or tables that this release does not know, and they are "
      "left out. If a newer gpucollect recorded it, upgrade gpuanalyze to see them.",
      NOTE_OTHER};
  size_t kept = 0, listed = reader->chunks.count;
  for (size_t i = 0; i < listed; i++) {
    const struct chunk_entry *entry = &reader->chunks.items[i];
    if (entry->kind < RECORD_KIND_COUNT)
      reader->chunks.items[kept++] = *entry;
    else if (!check_unknown_chunk(reader, entry, error))
      return false;
  }
  reader->chunks.count = kept;
  if (kept == listed && !reader->unknown_tables) return true;
  return tables_append(&reader->tables, TABLE_NOTES, &note) || FAIL_MEMORY(error);
}

struct reader *reader_new(const char *path, struct error *error) {
  return reader_adopt(database_open(path, error), 0, error);
}

struct reader *reader_adopt(sqlite3 *db, int64_t shift_ns, struct error *error) {
  struct reader *reader = db ? calloc(1, sizeof *reader) : nullptr;
  if (!reader) {
    if (db) error_set(error, "out of memory");
    sqlite3_close(db);
    return nullptr;
  }
  reader->db = db;
  reader->shift_ns = shift_ns;
  if (database_read(&reader->db, load, reader, error) && skip_unknown(reader, error)) return reader;
  reader_free(reader);
  return nullptr;
}

void reader_free(struct reader *reader) {
  if (!reader) return;
  sqlite3_close(reader->db);
  tables_free(&reader->tables);
  free(reader->chunks.items);
  free(reader);
}

const struct tables *reader_tables(const struct reader *reader) { return &reader->tables; }

// Breaks a tie between records that start together, in the order that reader.h promises.
static bool comes_first(struct cursor *a, const struct cursor *b) {
  return a->kind != b->kind ? a->kind > b->kind : records_compare(a->next, b->next, &a->kind) < 0;
}

static inline bool precedes(struct heap_entry a, struct heap_entry b) {
  return a.start_ns != b.start_ns ? a.start_ns < b.start_ns : comes_first(a.cursor, b.cursor);
}

static bool queue_chunk(struct scan *scan, const struct chunk_entry *entry, struct error *error) {
  struct fetching fetched = {entry->id};
  int64_t *records = malloc((size_t)entry->count * record_layouts[entry->kind].size);
  bool queued = (records || FAIL_MEMORY(error)) && fetch_chunk(scan->reader, &fetched, error);
  if (queued)
    prefetch_put(scan->prefetch,
                 (struct fetched_chunk){entry->kind, entry->count, entry->start_ns, entry->crc,
                                        fetched.data, fetched.size, records});
  else
    free(fetched.data), free(records);
  return queued;
}

static bool is_wanted(const struct scan *scan, const struct chunk_entry *entry) {
  bool dropped = entry >= scan->reader->chunks.items + scan->dropped_from;
  return (scan->kinds & ~(dropped ? scan->dropped_kinds : 0)) >> entry->kind & 1;
}

void scan_drop_kinds(struct scan *scan, unsigned kinds) {
  scan->dropped_kinds = kinds;
  scan->dropped_from = scan->next_queued;
}

static bool fill_queue(struct scan *scan, struct error *error) {
  const struct reader *reader = scan->reader;
  for (; prefetch_has_room(scan->prefetch) && scan->next_queued < reader->chunks.count;
       scan->next_queued++) {
    const struct chunk_entry *entry = &reader->chunks.items[scan->next_queued];
    if (is_wanted(scan, entry) && !queue_chunk(scan, entry, error)) return false;
  }
  return true;
}

static bool open_chunk(const struct chunk_entry *entry, struct scan *scan, struct error *error) {
  size_t values = (size_t)entry->count * record_layouts[entry->kind].column_count;
  scan->open_bytes += values * sizeof(int64_t);
  if (scan->open_bytes > MAX_OPEN_BYTES)
    return FAIL(error, "more than %zu MiB of records overlap in time, which is past the limit",
                MAX_OPEN_BYTES >> 20);
  if (!ARRAY_RESERVE(&scan->heap, scan->heap.count + 1)) return FAIL_MEMORY(error);
  if (!fill_queue(scan, error)) return false;
  struct fetched_chunk chunk = prefetch_take(scan->prefetch);
  if (!chunk.valid) {
    free(chunk.records);
    return FAIL(error, "damaged: chunk %" PRId64 " does not decode", entry->id);
  }
  struct heap_entry *heap = scan->heap.items,
                    opened = {chunk.records[0], malloc(sizeof *opened.cursor)};
  if (!opened.cursor) {
    free(chunk.records);
    return FAIL_MEMORY(error);
  }
  *opened.cursor = (struct cursor){entry->kind, record_layouts[entry->kind].column_count,
                                   chunk.records, chunk.records, chunk.records + values};
  size_t at = scan->heap.count++;
  for (; at && precedes(opened, heap[at / 2]); at /= 2) heap[at] = heap[at / 2];
  heap[at] = opened;
  return true;
}

static void close_cursor(struct scan *scan, struct cursor *cursor) {
  scan->open_bytes -= (size_t)(cursor->end - cursor->records) * sizeof(int64_t);
  free(cursor->records);
  free(cursor);
}

// Steps past the record on top of the heap, and restores the heap's order.
static inline void advance(struct scan *scan) {
  struct heap_entry *heap = scan->heap.items, moved = {.cursor = heap->cursor};
  moved.cursor->next += moved.cursor->width;
  if (moved.cursor->next < moved.cursor->end) {
    moved.start_ns = moved.cursor->next[0];
  } else {
    close_cursor(scan, moved.cursor);
    if (!--scan->heap.count) return;
    moved = heap[scan->heap.count];
  }
  size_t at = 0, count = scan->heap.count;
  for (size_t child = 1; child < count && !precedes(moved, heap[child]);) {
    heap[at] = heap[child];
    at = child;
    child *= 2;
    if (child + 1 < count && precedes(heap[child + 1], heap[child])) child++;
  }
  heap[at] = moved;
}

struct scan *scan_new(struct reader *reader, unsigned kinds) {
  struct scan *scan = calloc(1, sizeof *scan);
  if (scan)
    *scan =
        (struct scan){reader, kinds, .prefetch = prefetch_new(&reader->tables, reader->shift_ns)};
  if (scan && scan->prefetch) return scan;
  free(scan);
  return nullptr;
}

void scan_free(struct scan *scan) {
  if (!scan) return;
  prefetch_free(scan->prefetch);
  for (size_t i = 0; i < scan->heap.count; i++) close_cursor(scan, scan->heap.items[i].cursor);
  free(scan->heap.items);
  free(scan);
}

// Opens every chunk that may hold the next record, which is each one that starts no later than the
// record on top of the heap.
static bool open_due(struct scan *scan, struct error *error) {
  const struct reader *reader = scan->reader;
  for (; scan->waiting < reader->chunks.count; scan->waiting++) {
    const struct chunk_entry *entry = &reader->chunks.items[scan->waiting];
    if (scan->heap.count && scan->heap.items->start_ns + reader->shift_ns < entry->start_ns) {
      scan->waiting_ns = entry->start_ns - reader->shift_ns;
      return true;
    }
    if (is_wanted(scan, entry) && !open_chunk(entry, scan, error)) return false;
  }
  scan->waiting_ns = INT64_MAX;
  return true;
}

// This is inlined wherever possible, because the call overhead takes 7% of a report's time.
[[gnu::always_inline]] inline bool scan_next(struct scan *scan, enum record_kind *kind,
                                             const void **record, struct error *error) {
  if (scan->heap.count) advance(scan);
  if ((!scan->heap.count || scan->heap.items->start_ns >= scan->waiting_ns) &&
      !open_due(scan, error))
    return false;
  // NOLINTNEXTLINE(clang-analyzer-unix.Malloc): advance has replaced any cursor that it closed.
  *record = scan->heap.count ? scan->heap.items->cursor->next : nullptr;
  if (*record) *kind = scan->heap.items->cursor->kind;
  return true;
}

bool reader_scan(struct reader *reader, unsigned kinds, reader_visitor *visit, void *context,
                 struct error *error) {
  struct scan *scan = scan_new(reader, kinds);
  enum record_kind kind;
  const void *record;
  bool going = scan || FAIL_MEMORY(error);
  while (going && (going = scan_next(scan, &kind, &record, error)) && record)
    going = visit(context, kind, record, error);
  scan_free(scan);
  return going;
}
