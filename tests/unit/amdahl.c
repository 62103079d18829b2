// The sweep agrees with a count of every nanosecond.
#include "analyzer/timeline/amdahl.h"
#include "tests/unit/unit.h"

enum { LENGTH = 400 };

static void matches_counting(void **state) {
  for (int round = 0; round < 2000; round++) {
    struct amdahl amdahl = {};
    enum part owners[LENGTH];
    int first = LENGTH, last = 0;
    for (int ns = 0; ns < LENGTH; ns++) owners[ns] = PART_IDLE_HOST;
    for (int start = random_between(0, 50); start < 300; start += random_between(0, 40)) {
      enum part part = random_between(0, PART_COUNT - 1);
      int end = start + random_between(1, 70);
      amdahl_add(&amdahl, part, start, end);
      for (int ns = start; ns < end; ns++) owners[ns] = MIN(owners[ns], part);
      if (part < PART_OUTSIDE) first = MIN(first, start), last = MAX(last, end);
    }
    int64_t process[PART_COUNT] = {}, gpu[PART_COUNT] = {}, span_ns = 0;
    for (int ns = 0; ns < LENGTH; ns++) {
      if (owners[ns] == PART_OUTSIDE) continue;
      process[owners[ns]]++;
      gpu[owners[ns]] += ns >= first && ns < last;
      span_ns += ns >= first && ns < last;
    }
    struct interval intervals[INTERVAL_COUNT];
    amdahl_finish(&amdahl, LENGTH, intervals);
    assert_memory_equal(intervals[INTERVAL_PROCESS].parts_ns, process, sizeof process);
    assert_memory_equal(intervals[INTERVAL_GPU].parts_ns, gpu, sizeof gpu);
    assert_int_equal(intervals[INTERVAL_GPU].span_ns, span_ns);
  }
}

RUN_TESTS(cmocka_unit_test(matches_counting))
