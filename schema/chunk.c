// Codes records as columns of small residuals, split into byte planes that deflate well.
#include "schema/chunk.h"

#include "schema/base/array.h"
#include "schema/base/error.h"

#include <libdeflate.h>
#include <stdlib.h>
#include <string.h>

// The high bit of a column's header byte says that it holds differences.
enum { HEADER_DIFFERENCES = 0x80, MAX_PLANES = 8 };
// Level 1 makes real traces 8% larger, and higher ones gain little.
enum { PACKING_LEVEL = 3 };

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

// Returns the end of what it wrote.
static uint8_t *pack_column(uint8_t *restrict at, uint64_t *restrict values, size_t count,
                            bool differences) {
  uint64_t all_bits = 0;
  for (size_t i = count; i--;) {
    values[i] = zigzag(values[i] - (differences && i ? values[i - 1] : 0));
    all_bits |= values[i];
  }
  int planes = all_bits ? (71 - __builtin_clzll(all_bits)) / 8 : 0;
  *at++ = (uint8_t)(planes | (differences ? HEADER_DIFFERENCES : 0));
  for (int p = 0; p < planes; p++)
    for (size_t i = 0; i < count; i++) *at++ = (uint8_t)(values[i] >> 8 * p);
  return at;
}

static size_t most_bytes(size_t width, size_t count) { return width * (1 + MAX_PLANES * count); }

void *chunk_encode(enum record_kind kind, const int64_t *records, size_t count, bool packs,
                   size_t *size) {
  size_t width = record_layouts[kind].column_count, most = most_bytes(width, count),
         room = libdeflate_zlib_compress_bound(NULL, most);
  struct libdeflate_compressor *deflater = libdeflate_alloc_compressor(packs ? PACKING_LEVEL : 0);
  uint64_t *values = malloc(count * sizeof *values);
  uint8_t *bytes = malloc(most), *end = bytes, *data = malloc(room), *fitted = NULL;
  if (deflater && values && bytes && data) {
    for (size_t column = 0; column < width; column++) {
      for (size_t i = 0; i < count; i++)
        values[i] = residual((const uint64_t *)records + i * width, width, column, i == 0);
      end = pack_column(end, values, count, column >= 2 && climbs(values, count));
    }
    *size = libdeflate_zlib_compress(deflater, bytes, (size_t)(end - bytes), data, room);
    fitted = realloc(data, *size);
  }
  if (!fitted) free(data);
  free(bytes);
  free(values);
  libdeflate_free_compressor(deflater);
  return fitted;
}

int64_t chunk_crc(enum record_kind kind, const void *data, size_t size) {
  return libdeflate_crc32(kind, data, size);
}

// One column of an inflated chunk, part of the way through.
struct unpacking {
  const uint8_t *planes;
  size_t plane_count;
  bool has_differences;
  uint64_t latest;
  int64_t least, most;
};

// The records of a block stay in the cache while each column is written into them.
enum { BLOCK = 128 };

static bool find_columns(const uint8_t *bytes, size_t size, size_t width, size_t count,
                         struct unpacking *columns) {
  size_t at = 0;
  for (size_t column = 0; column < width; column++) {
    if (at >= size) return false;
    size_t planes = bytes[at] & ~HEADER_DIFFERENCES;
    columns[column] = (struct unpacking){bytes + at + 1, planes, bytes[at] & HEADER_DIFFERENCES,
                                         .least = INT64_MAX, .most = INT64_MIN};
    if (planes > MAX_PLANES) return false;
    at += 1 + planes * count;
  }
  return at == size;
}

// The first record of a chunk often needs planes that the rest leave empty. This reads a whole
// block of each plane, however few records are left.
static size_t planes_in_use(const struct unpacking *column, size_t count) {
  static const uint8_t zeroes[BLOCK];
  size_t planes = column->plane_count;
  while (planes && !memcmp(column->planes + (planes - 1) * count, zeroes, BLOCK)) planes--;
  return planes;
}

// One column's places in a block of records.
struct strip {
  int64_t *first;
  size_t length, width;
};

// Inlined, so that there is a loop of its own for each usual number of planes.
static inline __attribute__((always_inline)) void
unpack_values(struct unpacking *column, size_t planes, size_t count, struct strip strip) {
  const uint8_t *bytes = column->planes;
  uint64_t value = column->latest, kept = column->has_differences ? UINT64_MAX : 0;
  int64_t least = column->least, most = column->most;
  for (size_t i = 0; i < strip.length; i++) {
    uint64_t bits = 0;
    for (size_t p = 0; p < planes; p++) bits |= (uint64_t)bytes[p * count + i] << 8 * p;
    value = (value & kept) + unzigzag(bits);
    strip.first[i * strip.width] = (int64_t)value;
    least = MIN(least, (int64_t)value), most = MAX(most, (int64_t)value);
  }
  column->planes += strip.length;
  column->latest = value, column->least = least, column->most = most;
}

static void unpack_strip(struct unpacking *column, size_t count, struct strip strip) {
  size_t planes = planes_in_use(column, count);
  switch (planes) {
  case 0: unpack_values(column, 0, count, strip); break;
  case 1: unpack_values(column, 1, count, strip); break;
  case 2: unpack_values(column, 2, count, strip); break;
  case 3: unpack_values(column, 3, count, strip); break;
  default: unpack_values(column, planes, count, strip);
  }
}

static void unpack(struct unpacking *columns, size_t width, size_t count, int64_t *records,
                   struct extremes *extremes) {
  uint64_t time = 0;
  int64_t least = INT64_MAX, most = INT64_MIN;
  for (size_t first = 0; first < count; first += BLOCK) {
    size_t length = MIN(count - first, BLOCK);
    for (size_t column = 0; column < width; column++)
      unpack_strip(&columns[column], count, (struct strip){records + column, length, width});
    for (size_t i = 0; i < length; i++, records += width)
      for (size_t column = 0; column < 2; column++) {
        records[column] = (int64_t)(time += (uint64_t)records[column]);
        least = MIN(least, records[column]), most = MAX(most, records[column]);
      }
  }
  for (size_t column = 0; column < width; column++) {
    extremes->least[column] = column < 2 ? least : columns[column].least;
    extremes->most[column] = column < 2 ? most : columns[column].most;
  }
}

bool chunk_decode(enum record_kind kind, const void *data, size_t size, int64_t crc,
                  int64_t *records, size_t count, struct extremes *extremes) {
  size_t width = record_layouts[kind].column_count, room = most_bytes(width, count), read, inflated;
  if (count > CHUNK_MAX_RECORDS || (crc != UNKNOWN && crc != chunk_crc(kind, data, size)))
    return false;
  struct unpacking columns[MAX_RECORD_COLUMNS];
  struct libdeflate_decompressor *inflater = libdeflate_alloc_decompressor();
  uint8_t *bytes = malloc(room + BLOCK);
  // Else the chunk would be called damaged.
  if (!inflater || !bytes) error_note_oom();
  bool sound =
      inflater && bytes &&
      !libdeflate_zlib_decompress_ex(inflater, data, size, bytes, room, &read, &inflated) &&
      read == size && find_columns(bytes, inflated, width, count, columns);
  if (sound) {
    memset(bytes + inflated, 0, BLOCK);
    unpack(columns, width, count, records, extremes);
  }
  free(bytes);
  libdeflate_free_decompressor(inflater);
  return sound;
}
