// Chunks wait in a ring, which one thread fills and empties, and the other works through.
#include "schema/chunk_prefetch.h"

#include "schema/base/array.h"
#include "schema/base/queue.h"
#include "schema/chunk.h"

#include <pthread.h>
#include <stdatomic.h>
#include <stdlib.h>

enum { DECODER_AHEAD = 4 };

struct prefetch {
  const struct tables *tables;
  int64_t shift_ns;
  pthread_t thread;
  sem_t put, decoded;
  atomic_bool stop;
  size_t put_count, taken_count;
  struct fetched_chunk ring[DECODER_AHEAD];
};

int records_compare(const void *left, const void *right, void *kind) {
  const int64_t *a = left, *b = right,
                *last = a + record_layouts[*(enum record_kind *)kind].column_count - 1;
  while (a < last && *a == *b) a++, b++;
  return COMPARE(*a, *b);
}

// A chunk is stored in order of start alone.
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

static void *work(void *context) {
  struct prefetch *decoder = context;
  for (size_t at = 0; semaphore_await(&decoder->put), !decoder->stop; at++) {
    struct fetched_chunk *chunk = &decoder->ring[at % DECODER_AHEAD];
    const struct layout *layout = &record_layouts[chunk->kind];
    struct extremes extremes;
    // Every value is in range if the least and the most of each column are.
    chunk->sound = chunk_decode(chunk->kind, chunk->data, chunk->size, chunk->crc, chunk->records,
                                (size_t)chunk->count, &extremes) &&
                   chunk->records[0] == chunk->start_ns &&
                   !tables_invalid_column(decoder->tables, layout, extremes.least) &&
                   !tables_invalid_column(decoder->tables, layout, extremes.most) &&
                   put_in_order(chunk, decoder->shift_ns);
    sem_post(&decoder->decoded);
  }
  return NULL;
}

struct prefetch *prefetch_new(const struct tables *tables, int64_t shift_ns) {
  struct prefetch *decoder = calloc(1, sizeof *decoder);
  if (decoder) decoder->tables = tables, decoder->shift_ns = shift_ns;
  if (decoder && !sem_init(&decoder->put, 0, 0) && !sem_init(&decoder->decoded, 0, 0) &&
      !pthread_create(&decoder->thread, NULL, work, decoder))
    return decoder;
  free(decoder);
  return NULL;
}

void prefetch_free(struct prefetch *decoder) {
  if (!decoder) return;
  decoder->stop = true;
  sem_post(&decoder->put);
  pthread_join(decoder->thread, NULL);
  for (size_t at = decoder->taken_count; at < decoder->put_count; at++) {
    free(decoder->ring[at % DECODER_AHEAD].data);
    free(decoder->ring[at % DECODER_AHEAD].records);
  }
  free(decoder);
}

bool prefetch_has_room(const struct prefetch *decoder) {
  return decoder->put_count - decoder->taken_count < DECODER_AHEAD;
}

void prefetch_put(struct prefetch *decoder, struct fetched_chunk chunk) {
  decoder->ring[decoder->put_count++ % DECODER_AHEAD] = chunk;
  sem_post(&decoder->put);
}

struct fetched_chunk prefetch_take(struct prefetch *decoder) {
  semaphore_await(&decoder->decoded);
  struct fetched_chunk *chunk = &decoder->ring[decoder->taken_count++ % DECODER_AHEAD];
  free(chunk->data);
  chunk->data = NULL;
  return *chunk;
}
