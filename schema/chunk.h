// The chunk codec: records of one kind as compressed columns. docs/trace-format.md has the layout.
#ifndef SCHEMA_CHUNK_H
#define SCHEMA_CHUNK_H

#include "schema/records.h"

#define CHUNK_MAX_RECORDS 16384

// Returns `*size` bytes for the caller to free, or NULL when memory runs out.
// `count` is 1 to CHUNK_MAX_RECORDS. Unless it `packs` them, they are quicker to write and read.
void *chunk_encode(enum record_kind kind, const int64_t *records, size_t count, bool packs,
                   size_t *size);

// The stream's own checksum is too weak: about one flipped bit in 20,000 gets past it.
int64_t chunk_crc(enum record_kind kind, const void *data, size_t size);

// Of each column, so each is itself a record. Starts and ends count as one column.
struct extremes {
  int64_t least[MAX_RECORD_COLUMNS], most[MAX_RECORD_COLUMNS];
};

// Fills `count` records. False unless the data is exactly one sound chunk of that many. The `crc`
// may be UNKNOWN.
bool chunk_decode(enum record_kind kind, const void *data, size_t size, int64_t crc,
                  int64_t *records, size_t count, struct extremes *extremes);

#endif
