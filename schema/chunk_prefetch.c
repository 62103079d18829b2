// Runs the decoding thread. The reader pushes fetched chunks onto one queue, and pops them from a
// second queue, in the same order, once they are decoded.
#include "schema/chunk_prefetch.h"

#include "schema/base/array.h"
#include "schema/base/queue.h"
#include "schema/chunk.h"

#include <pthread.h>
#include <stdatomic.h>
#include <stdlib.h>

enum { CHUNKS_AHEAD = 4 };

struct prefetch {
  const struct tables *tables;
  int64_t shift_ns;
  pthread_t thread;
  struct queue *fetched, *decoded; // of struct fetched_chunk
  atomic_bool stop;
  size_t in_flight; // chunks that were put and not yet taken
};

int records_compare(const void *left, const void *right, void *kind) {
  const int64_t *a = left, *b = right,
                *last = a + record_layouts[*(enum record_kind *)kind].column_count - 1;
  while (a < last && *a == *b) a++, b++;
  return COMPARE(*a, *b);
}

// A chunk is stored sorted by start time alone, so this sorts records that start together by their
// other columns. It also shifts the times. Returns false if a record is out of order, or ends
// before it starts.
static bool put_in_order(struct fetched_chunk *chunk, int64_t shift_ns) {
  size_t columns = record_layouts[chunk->kind].column_count;
  int64_t *last = chunk->records + (size_t)chunk->count * columns;
  for (int64_t *first = chunk->records, *end; first < last; first = end) {
    int64_t start_ns = *first;
    for (end = first; end < last && *end == start_ns; end += columns) {
      if (end[1] < start_ns) return false;
      end[0] -= shift_ns, end[1] -= shift_ns;
    }
    if (end < last && *end < start_ns) return false;
    if (end > first + columns)
      qsort_r(first, (size_t)(end - first) / columns, columns * sizeof *first, records_compare,
              &chunk->kind);
  }
  return true;
}

static bool decode(const struct prefetch *prefetch, struct fetched_chunk *chunk) {
  const struct layout *layout = &record_layouts[chunk->kind];
  struct extremes extremes;
  // Every value is in range if the least and the greatest of each column are.
  return chunk_decode(chunk->kind, chunk->data, chunk->size, chunk->crc, chunk->records,
                      (size_t)chunk->count, &extremes) &&
         chunk->records[0] == chunk->start_ns &&
         !tables_invalid_column(prefetch->tables, layout, extremes.least) &&
         !tables_invalid_column(prefetch->tables, layout, extremes.most) &&
         put_in_order(chunk, prefetch->shift_ns);
}

static void *decode_chunks(void *context) {
  struct prefetch *prefetch = context;
  for (struct fetched_chunk chunk; queue_pop(prefetch->fetched, &chunk);) {
    chunk.valid = !prefetch->stop && decode(prefetch, &chunk);
    queue_push(prefetch->decoded, &chunk);
  }
  return nullptr;
}

static void release(struct prefetch *prefetch) {
  queue_free(prefetch->fetched);
  queue_free(prefetch->decoded);
  free(prefetch);
}

struct prefetch *prefetch_new(const struct tables *tables, int64_t shift_ns) {
  struct prefetch *prefetch = calloc(1, sizeof *prefetch);
  if (!prefetch) return nullptr;
  prefetch->tables = tables, prefetch->shift_ns = shift_ns;
  prefetch->fetched = queue_new(CHUNKS_AHEAD, sizeof(struct fetched_chunk));
  prefetch->decoded = queue_new(CHUNKS_AHEAD, sizeof(struct fetched_chunk));
  if (prefetch->fetched && prefetch->decoded &&
      !pthread_create(&prefetch->thread, nullptr, decode_chunks, prefetch))
    return prefetch;
  release(prefetch);
  return nullptr;
}

void prefetch_free(struct prefetch *prefetch) {
  if (!prefetch) return;
  prefetch->stop = true;
  queue_close(prefetch->fetched);
  while (prefetch->in_flight) free(prefetch_take(prefetch).records);
  pthread_join(prefetch->thread, nullptr);
  release(prefetch);
}

bool prefetch_has_room(const struct prefetch *prefetch) {
  return prefetch->in_flight < CHUNKS_AHEAD;
}

void prefetch_put(struct prefetch *prefetch, struct fetched_chunk chunk) {
  prefetch->in_flight++;
  queue_push(prefetch->fetched, &chunk);
}

struct fetched_chunk prefetch_take(struct prefetch *prefetch) {
  struct fetched_chunk chunk;
  queue_pop(prefetch->decoded, &chunk);
  prefetch->in_flight--;
  free(chunk.data);
  chunk.data = nullptr;
  return chunk;
}
