// Tests that the chunk codec returns the records that it was given, and rejects corrupt data.
#include "schema/chunk.h"
#include "tests/unit/unit.h"

#include <stdlib.h>
#include <string.h>

enum { MOST_VALUES = CHUNK_MAX_RECORDS * sizeof(struct sample_record) / sizeof(int64_t) };
enum { PERIOD = 37 };
static int64_t given[MOST_VALUES], back[MOST_VALUES];

// Makes each column constant, climbing, random or periodic, with a random number of bits, so that
// every way of deflating a plane is used. Returns the size of the records.
static size_t fill(enum record_kind kind, size_t count) {
  size_t width = record_layouts[kind].column_count;
  for (size_t column = 0; column < width; column++) {
    int manner = random_between(0, 3), shift = random_between(0, 63);
    uint64_t value = random_bits() >> shift;
    for (size_t i = 0; i < count; i++) {
      if (manner) value = manner == 1 ? value + random_bits() % 9 : random_bits() >> shift;
      if (manner == 3 && i >= PERIOD) value = (uint64_t)given[(i - PERIOD) * width + column];
      given[i * width + column] = (int64_t)value;
    }
  }
  return count * width * sizeof(int64_t);
}

static void round_trips(void **state) {
  for (int round = 0; round < 300; round++) {
    enum record_kind kind = round % RECORD_KIND_COUNT;
    size_t count = round < 6 ? CHUNK_MAX_RECORDS : round < 12 ? 1 : (size_t)random_between(1, 500);
    size_t bytes = fill(kind, count), size;
    void *data = chunk_encode(kind, given, count, round % 7 != 3, &size);
    assert_true(chunk_decode(kind, data, size, chunk_crc(kind, data, size), back, count,
                             &(struct extremes){}));
    assert_memory_equal(given, back, bytes);
    // Without a CRC the stream's Adler-32 is checked, as any other reader would check it.
    assert_true(chunk_decode(kind, data, size, UNKNOWN, back, count, &(struct extremes){}));
    free(data);
  }
}

static void damage_never_changes_a_record(void **state) {
  enum { COUNT = 40 };
  fill(RECORD_COPY, COUNT);
  size_t size;
  uint8_t *data = chunk_encode(RECORD_COPY, given, COUNT, true, &size);
  int64_t crc = chunk_crc(RECORD_COPY, data, size);
  for (size_t cut = 0; cut < size; cut++)
    assert_false(chunk_decode(RECORD_COPY, data, cut, UNKNOWN, back, COUNT, &(struct extremes){}));
  assert_false(chunk_decode(RECORD_COPY, data, size, crc, back, COUNT - 1, &(struct extremes){}));
  assert_false(chunk_decode(RECORD_COPY, data, size, crc, back, COUNT + 1, &(struct extremes){}));
  for (size_t bit = 0; bit < size * 8; bit++) {
    data[bit / 8] ^= 1 << bit % 8;
    assert_false(chunk_decode(RECORD_COPY, data, size, crc, back, COUNT, &(struct extremes){}));
    data[bit / 8] ^= 1 << bit % 8;
  }
  free(data);
}

static void a_chunk_of_zeroes_round_trips(void **state) {
  size_t size, bytes = CHUNK_MAX_RECORDS * record_layouts[RECORD_SAMPLE].size;
  memset(given, 0, bytes);
  void *data = chunk_encode(RECORD_SAMPLE, given, CHUNK_MAX_RECORDS, true, &size);
  assert_true(chunk_decode(RECORD_SAMPLE, data, size, UNKNOWN, back, CHUNK_MAX_RECORDS,
                           &(struct extremes){}));
  assert_memory_equal(given, back, bytes);
  free(data);
}

// A matching CRC turns the Adler-32 check off, which must not let a wrong length through.
static void missing_and_trailing_bytes_are_rejected_under_a_matching_crc(void **state) {
  enum { COUNT = 300, EXTRA = 8 };
  fill(RECORD_KERNEL, COUNT);
  size_t size;
  uint8_t *exact = chunk_encode(RECORD_KERNEL, given, COUNT, true, &size);
  uint8_t *data = calloc(1, size + EXTRA);
  memcpy(data, exact, size);
  for (size_t length = size - EXTRA; length <= size + EXTRA; length++)
    assert_int_equal(chunk_decode(RECORD_KERNEL, data, length,
                                  chunk_crc(RECORD_KERNEL, data, length), back, COUNT,
                                  &(struct extremes){}),
                     length == size);
  free(data);
  free(exact);
}

RUN_TESTS(cmocka_unit_test(round_trips), cmocka_unit_test(a_chunk_of_zeroes_round_trips),
          cmocka_unit_test(missing_and_trailing_bytes_are_rejected_under_a_matching_crc),
          cmocka_unit_test(damage_never_changes_a_record))
