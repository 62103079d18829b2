// Fuzzes the chunk decoder. Each input is also wrapped in a zlib stream, so that it gets past
// zlib's checks. Records that decode must survive being encoded and decoded again.
#include "schema/chunk.h"
#include "tests/fuzz/fuzz.h"

#include <string.h>
#include <zlib.h>

enum { MOST_RECORDS = 16, MOST_BYTES = 4096 };

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size) {
  if (size < 2 || size > MOST_BYTES) return 0;
  enum record_kind kind = data[0] % RECORD_KIND_COUNT;
  size_t count = 1 + data[1] % MOST_RECORDS, coded_size;
  int64_t records[MOST_RECORDS * MAX_RECORD_COLUMNS], again[MOST_RECORDS * MAX_RECORD_COLUMNS];
  Bytef packed[2 * MOST_BYTES];
  uLongf packed_size = sizeof packed;
  chunk_decode(kind, data + 2, size - 2, UNKNOWN, records, count, &(struct extremes){});
  if (compress2(packed, &packed_size, data + 2, size - 2, 0) ||
      !chunk_decode(kind, packed, packed_size, UNKNOWN, records, count, &(struct extremes){}))
    return 0;
  void *coded = chunk_encode(kind, records, count, true, &coded_size);
  if (!chunk_decode(kind, coded, coded_size, chunk_crc(kind, coded, coded_size), again, count,
                    &(struct extremes){}) ||
      memcmp(records, again, count * record_layouts[kind].size) != 0)
    abort();
  free(coded);
  return 0;
}
