// The codec gives back what it was given, and refuses anything else.
#include "schema/chunk.h"
#include "tests/unit/unit.h"

#include <stdlib.h>
#include <string.h>

enum { MOST_VALUES = CHUNK_MAX_RECORDS * sizeof(struct sample_record) / sizeof(int64_t) };
static int64_t given[MOST_VALUES], back[MOST_VALUES];

// Each column is constant, climbing or wild, at a width of its own.
static size_t fill(enum record_kind kind, size_t count) {
  size_t width = record_layouts[kind].column_count;
  for (size_t column = 0; column < width; column++) {
    int manner = random_between(0, 2), shift = random_between(0, 63);
    uint64_t value = random_bits() >> shift;
    for (size_t i = 0; i < count; i++) {
      if (manner) value = manner == 1 ? value + random_bits() % 9 : random_bits() >> shift;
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
    void *data = chunk_encode(kind, given, count, true, &size);
    assert_true(chunk_decode(kind, data, size, chunk_crc(kind, data, size), back, count,
                             &(struct extremes){0}));
    assert_memory_equal(given, back, bytes);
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
    assert_false(chunk_decode(RECORD_COPY, data, cut, UNKNOWN, back, COUNT, &(struct extremes){0}));
  assert_false(chunk_decode(RECORD_COPY, data, size, crc, back, COUNT - 1, &(struct extremes){0}));
  assert_false(chunk_decode(RECORD_COPY, data, size, crc, back, COUNT + 1, &(struct extremes){0}));
  for (size_t bit = 0; bit < size * 8; bit++) {
    data[bit / 8] ^= 1 << bit % 8;
    assert_false(chunk_decode(RECORD_COPY, data, size, crc, back, COUNT, &(struct extremes){0}));
    data[bit / 8] ^= 1 << bit % 8;
  }
  free(data);
}

RUN_TESTS(cmocka_unit_test(round_trips), cmocka_unit_test(damage_never_changes_a_record))
