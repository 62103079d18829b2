// Decodes and validates chunks on a second thread, a few chunks ahead of the reader. All functions
// of one prefetch must be called from the same thread.
#ifndef SCHEMA_CHUNK_PREFETCH_H
#define SCHEMA_CHUNK_PREFETCH_H

#include "schema/records.h"

// A row of the chunks table, with a buffer for its records.
struct fetched_chunk {
  enum record_kind kind;
  int64_t count, start_ns, crc;
  void *data;
  size_t size;
  int64_t *records; // has room for `count` records
  bool valid;       // set by decoding
};

// Ids in records are checked against `tables`, and times come out `shift_ns` earlier than they are
// stored. Returns nullptr if memory or threads run out.
struct prefetch *prefetch_new(const struct tables *tables, int64_t shift_ns);
// Also frees the chunks that were not taken. nullptr is allowed.
void prefetch_free(struct prefetch *prefetch);

bool prefetch_has_room(const struct prefetch *prefetch);
// Queues a chunk, and takes ownership of its `data` and `records`. There must be room.
void prefetch_put(struct prefetch *prefetch, struct fetched_chunk chunk);
// Waits for the oldest queued chunk, which must exist. The caller frees its `records`. If the chunk
// is valid, they are in the order of records_compare.
struct fetched_chunk prefetch_take(struct prefetch *prefetch);

// Orders two records column by column, for qsort_r. `kind` points to their enum record_kind.
int records_compare(const void *left, const void *right, void *kind);

#endif
