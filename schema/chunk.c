// Turns records into columns of small residuals, and splits each column into byte planes, which
// compress far better than whole 64-bit values. Decoding reverses both steps.
#include "schema/chunk.h"

#include "schema/base/array.h"
#include "schema/base/error.h"
#include "schema/planes.h"

#include <stdlib.h>
#include <string.h>
#include <zlib.h>

// The high bit of a column's header byte says that it holds differences.
enum { HEADER_DIFFERENCES = 0x80, MAX_PLANES = 8 };

// Zigzag coding maps values near zero, of either sign, to small unsigned ones.
static uint64_t zigzag(uint64_t value) { return (value << 1) ^ -(value >> 63); }
static uint64_t unzigzag(uint64_t value) { return (value >> 1) ^ -(value & 1); }

// A start is stored as the gap after the previous end, and an end as a duration.
static uint64_t residual(const uint64_t *record, size_t width, size_t column, bool first) {
  if (column == 1) return record[1] - record[0];
  if (column == 0 && !first) return record[0] - (record - width)[1];
  return record[column];
}

// Whether to store a column as differences. That suits values that climb in small steps, such as
// correlation ids, but makes values that only recur, such as kernel ids, compress worse.
static bool climbs(const uint64_t *values, size_t count) {
  size_t near = 0;
  for (size_t i = 1; i < count; i++) near += values[i] - values[i - 1] < 256;
  return near > count / 2 && values[count - 1] - values[0] >= count / 1024 + 1;
}

// The bytes of a chunk before compression. A column's header byte counts with the next plane.
struct packing {
  uint8_t *bytes;
  size_t size, plane_count, plane_ends[MAX_RECORD_COLUMNS * MAX_PLANES];
};

// Appends a column's header byte and planes. It overwrites `values`.
static void pack_column(struct packing *packing, uint64_t *restrict values, size_t count,
                        bool differences) {
  uint64_t all_bits = 0;
  for (size_t i = count; i--;) {
    values[i] = zigzag(values[i] - (differences && i ? values[i - 1] : 0));
    all_bits |= values[i];
  }
  int planes = all_bits ? (71 - __builtin_clzll(all_bits)) / 8 : 0;
  packing->bytes[packing->size++] = (uint8_t)(planes | (differences ? HEADER_DIFFERENCES : 0));
  for (int p = 0; p < planes; p++) {
    uint8_t *restrict plane = packing->bytes + packing->size;
    for (size_t i = 0; i < count; i++) plane[i] = (uint8_t)(values[i] >> 8 * p);
    packing->plane_ends[packing->plane_count++] = packing->size += count;
  }
}

static size_t most_bytes(size_t width, size_t count) { return width * (1 + MAX_PLANES * count); }

void *chunk_encode(enum record_kind kind, const int64_t *records, size_t count, bool compress,
                   size_t *size) {
  size_t width = record_layouts[kind].column_count;
  uint64_t *values = malloc(count * sizeof *values);
  struct packing packing = {malloc(most_bytes(width, count))};
  void *data = nullptr;
  if (values && packing.bytes) {
    for (size_t column = 0; column < width; column++) {
      for (size_t i = 0; i < count; i++)
        values[i] = residual((const uint64_t *)records + i * width, width, column, i == 0);
      pack_column(&packing, values, count, column >= 2 && climbs(values, count));
    }
    // Columns of zeroes have no planes, so the last plane also takes any headers that follow it.
    size_t planes = MAX(packing.plane_count, 1);
    packing.plane_ends[planes - 1] = packing.size;
    data =
        planes_deflate((struct planes){packing.bytes, packing.plane_ends, planes}, compress, size);
  }
  free(packing.bytes);
  free(values);
  return data;
}

int64_t chunk_crc(uint32_t kind, const void *data, size_t size) {
  return (int64_t)crc32_z(kind, data, size);
}

// The decoding state of one column of an inflated chunk.
struct unpacking {
  const uint8_t *planes;
  size_t plane_count;
  bool has_differences;
  uint64_t latest;
  int64_t least, most;
};

// Records are decoded in blocks of this many, which stay in the CPU cache while each column in turn
// is written into them.
enum { BLOCK = 128 };

// Locates each column's planes. Returns false unless the columns fill `size` bytes exactly. The
// bytes may also end after `fewest` columns, and then the others are UNKNOWN throughout.
static bool find_columns(const uint8_t *bytes, size_t size, size_t fewest, size_t width,
                         size_t count, struct unpacking *columns) {
  size_t at = 0;
  for (size_t column = 0; column < width; column++) {
    if (at == size && column == fewest) {
      while (column < width)
        columns[column++] = (struct unpacking){bytes, 0, true, (uint64_t)UNKNOWN, UNKNOWN, UNKNOWN};
      break;
    }
    if (at >= size) return false;
    size_t planes = bytes[at] & ~HEADER_DIFFERENCES;
    columns[column] = (struct unpacking){bytes + at + 1, planes, bytes[at] & HEADER_DIFFERENCES,
                                         .least = INT64_MAX, .most = INT64_MIN};
    if (planes > MAX_PLANES) return false;
    at += 1 + planes * count;
  }
  return at == size;
}

// Counts the planes that the next block needs, since the first record of a chunk often needs high
// planes that are zero for all others. It reads a whole block of each plane, however few records
// are left.
static size_t planes_in_use(const struct unpacking *column, size_t count) {
  static const uint8_t zeroes[BLOCK];
  size_t planes = column->plane_count;
  while (planes && !memcmp(column->planes + (planes - 1) * count, zeroes, BLOCK)) planes--;
  return planes;
}

// Where one column's values go in a block of records: `length` values, `width` apart.
struct strip {
  int64_t *first;
  size_t length, width;
};

// This is inlined so that the compiler makes a separate loop for each common number of planes.
[[gnu::always_inline]] static inline void unpack_values(struct unpacking *column, size_t planes,
                                                        size_t count, struct strip strip) {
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
  size_t width = record_layouts[kind].column_count, length = most_bytes(width, count);
  if (count > CHUNK_MAX_RECORDS || (crc != UNKNOWN && crc != chunk_crc(kind, data, size)))
    return false;
  struct unpacking columns[MAX_RECORD_COLUMNS];
  size_t fewest = width - record_columns_since_format_4[kind];
  // planes_in_use reads up to a block past the last plane.
  uint8_t *bytes = malloc(length + BLOCK);
  // Otherwise a valid chunk would be reported as damaged.
  if (!bytes) error_note_oom();
  bool valid = bytes && planes_inflate(data, size, crc != UNKNOWN, bytes, &length) &&
               find_columns(bytes, length, fewest, width, count, columns);
  if (valid) {
    memset(bytes + length, 0, BLOCK);
    unpack(columns, width, count, records, extremes);
  }
  free(bytes);
  return valid;
}
