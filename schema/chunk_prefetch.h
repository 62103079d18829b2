// Decodes and checks chunks on a thread of its own, a few ahead of their use.
#ifndef SCHEMA_CHUNK_PREFETCH_H
#define SCHEMA_CHUNK_PREFETCH_H

#include "schema/records.h"

struct fetched_chunk {
  enum record_kind kind;
  int64_t count, start_ns, crc;
  void *data;
  size_t size;
  int64_t *records; // room for them all
  bool sound;
};

// Records come out `shift_ns` earlier than they are stored. NULL without memory or threads.
struct prefetch *prefetch_new(const struct tables *tables, int64_t shift_ns);
// Frees those that were not taken.
void prefetch_free(struct prefetch *decoder);

bool prefetch_has_room(const struct prefetch *decoder);
// Takes over both buffers. There must be room.
void prefetch_put(struct prefetch *decoder, struct fetched_chunk chunk);
// Waits for the oldest. Its records are the caller's to free, and if it is sound are in the order
// of records_compare.
struct fetched_chunk prefetch_take(struct prefetch *decoder);

// Column by column. `kind` points to an enum record_kind.
int records_compare(const void *left, const void *right, void *kind);

#endif
