// Codes records as columns of small residuals, split into byte planes that zlib packs well.
#include "schema/chunk.h"

#include "schema/error.h"

#define ZLIB_CONST
#include <stdlib.h>
#include <string.h>
#include <zlib.h>

// The high bit of a column's header byte says that it holds differences.
enum { HEADER_DIFFERENCES = 0x80, MAX_PLANES = 8 };

static uint64_t zigzag(uint64_t value) { return (value << 1) ^ -(value >> 63); }
static uint64_t unzigzag(uint64_t value) { return (value >> 1) ^ -(value & 1); }

// A start is stored as the gap after the previous end, and an end as a duration.
static uint64_t residual(const uint64_t *record, size_t width, size_t column, bool first) {
  if (column == 1) return record[1] - record[0];
  if (column == 0 && !first) return record[0] - (record - width)[1];
  return record[column];
}

// Differences suit values that climb, such as correlation ids. They spoil values that only recur.
static bool climbs(const uint64_t *values, size_t count) {
  size_t near = 0;
  for (size_t i = 1; i < count; i++) near += values[i] - values[i - 1] < 256;
  return near > count / 2 && values[count - 1] - values[0] >= count / 1024 + 1;
}

static bool pack(z_stream *z, const uint8_t *bytes, size_t size, int flush) {
  z->next_in = bytes;
  z->avail_in = (uInt)size;
  return deflate(z, flush) == (flush == Z_FINISH ? Z_STREAM_END : Z_OK) && !z->avail_in;
}

static bool pack_column(z_stream *z, uint64_t *values, size_t count, bool differences) {
  uint8_t plane[CHUNK_MAX_RECORDS];
  uint64_t all_bits = 0;
  for (size_t i = count; i--;) {
    values[i] = zigzag(values[i] - (differences && i ? values[i - 1] : 0));
    all_bits |= values[i];
  }
  int planes = all_bits ? (71 - __builtin_clzll(all_bits)) / 8 : 0;
  uint8_t header = (uint8_t)(planes | (differences ? HEADER_DIFFERENCES : 0));
  if (!pack(z, &header, 1, Z_NO_FLUSH)) return false;
  for (int p = 0; p < planes; p++) {
    for (size_t i = 0; i < count; i++) plane[i] = (uint8_t)(values[i] >> 8 * p);
    // Ending the block gives each plane a Huffman code of its own.
    if (!pack(z, plane, count, Z_BLOCK)) return false;
  }
  return true;
}

void *chunk_encode(enum record_kind kind, const int64_t *records, size_t count, bool packs,
                   size_t *size) {
  size_t width = record_layouts[kind].column_count;
  z_stream z = {0};
  if (deflateInit(&z, packs ? Z_BEST_SPEED : Z_NO_COMPRESSION) != Z_OK) return NULL;
  size_t room = width * MAX_PLANES * deflateBound(&z, count + 1);
  uint64_t *values = malloc(count * sizeof *values);
  uint8_t *data = malloc(room);
  z.next_out = data;
  z.avail_out = (uInt)room;
  bool packed = values && data;
  for (size_t column = 0; packed && column < width; column++) {
    for (size_t i = 0; i < count; i++)
      values[i] = residual((const uint64_t *)records + i * width, width, column, i == 0);
    packed = pack_column(&z, values, count, column >= 2 && climbs(values, count));
  }
  packed = packed && pack(&z, NULL, 0, Z_FINISH);
  *size = z.total_out;
  deflateEnd(&z);
  free(values);
  void *fitted = packed ? realloc(data, *size) : NULL;
  if (!fitted) free(data);
  return fitted;
}

// Else the chunk would be called damaged.
static int checked(int status) {
  if (status == Z_MEM_ERROR) error_starve();
  return status;
}

static bool unpack(z_stream *z, uint8_t *bytes, size_t size) {
  z->next_out = bytes;
  z->avail_out = (uInt)size;
  int status = checked(inflate(z, Z_NO_FLUSH));
  return (status == Z_OK || status == Z_STREAM_END) && !z->avail_out;
}

static bool unpack_column(z_stream *z, uint64_t *column, size_t width, size_t count) {
  uint8_t header, plane[CHUNK_MAX_RECORDS];
  uint64_t values[CHUNK_MAX_RECORDS];
  if (!unpack(z, &header, 1)) return false;
  int planes = header & ~HEADER_DIFFERENCES;
  if (planes > MAX_PLANES) return false;
  memset(values, 0, count * sizeof *values);
  for (int p = 0; p < planes; p++) {
    if (!unpack(z, plane, count)) return false;
    for (size_t i = 0; i < count; i++) values[i] |= (uint64_t)plane[i] << 8 * p;
  }
  uint64_t value = 0, kept = header & HEADER_DIFFERENCES ? UINT64_MAX : 0;
  for (size_t i = 0; i < count; i++)
    column[i * width] = value = (value & kept) + unzigzag(values[i]);
  return true;
}

bool chunk_decode(enum record_kind kind, const void *data, size_t size, int64_t *records,
                  size_t count) {
  size_t width = record_layouts[kind].column_count;
  uint64_t *values = (uint64_t *)records;
  z_stream z = {.next_in = data, .avail_in = (uInt)size};
  if (count > CHUNK_MAX_RECORDS || checked(inflateInit(&z)) != Z_OK) return false;
  bool sound = true;
  for (size_t column = 0; sound && column < width; column++)
    sound = unpack_column(&z, values + column, width, count);
  // Reaching the stream's end is what verifies its checksum.
  uint8_t excess;
  z.next_out = &excess;
  z.avail_out = 1;
  sound = sound && inflate(&z, Z_FINISH) == Z_STREAM_END && z.avail_out && !z.avail_in;
  inflateEnd(&z);
  uint64_t end = 0;
  for (uint64_t *record = values; sound && record < values + count * width; record += width) {
    record[0] += end;
    end = record[1] += record[0];
  }
  return sound;
}
