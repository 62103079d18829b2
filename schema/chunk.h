// The chunk codec, which stores records of one kind as compressed columns.
// docs/trace-format.md describes the bytes.
#ifndef SCHEMA_CHUNK_H
#define SCHEMA_CHUNK_H

#include "schema/records.h"

#define CHUNK_MAX_RECORDS 16384

// Encodes 1 to CHUNK_MAX_RECORDS records. Returns `*size` bytes for the caller to free, or nullptr
// when memory runs out. Without `compress` the chunk is larger, but quicker to write and to read.
void *chunk_encode(enum record_kind kind, const int64_t *records, size_t count, bool compress,
                   size_t *size);

// The CRC-32 that is stored beside a chunk. zlib's own Adler-32 is too weak: about one flipped bit
// in 20,000 gets past it. The kind is the seed, so a corrupt kind fails the check too. It may be a
// kind that this release does not know.
int64_t chunk_crc(uint32_t kind, const void *data, size_t size);

// The least and the greatest value of each column. Each array has the layout of a record, so it can
// be range-checked like one. Start and end times count as one column.
struct extremes {
  int64_t least[MAX_RECORD_COLUMNS], most[MAX_RECORD_COLUMNS];
};

// Fills `records` and `extremes`. Returns false unless `data` is exactly one valid chunk of `count`
// records. If `crc` is UNKNOWN, only the stream's Adler-32 is checked.
bool chunk_decode(enum record_kind kind, const void *data, size_t size, int64_t crc,
                  int64_t *records, size_t count, struct extremes *extremes);

#endif
