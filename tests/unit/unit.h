// What every unit test needs.
#ifndef TESTS_UNIT_H
#define TESTS_UNIT_H

#include <setjmp.h>
#include <stdarg.h>
#include <stddef.h>
#include <stdint.h>

#include <cmocka.h>

// A seeded stream, so that a failure comes back on every run.
static inline uint64_t random_bits(void) {
  static uint64_t state = 20270101;
  state ^= state << 13;
  state ^= state >> 7;
  return state ^= state << 17;
}

static inline int random_between(int least, int most) {
  return least + (int)(random_bits() % (uint64_t)(most - least + 1));
}

#define RUN_TESTS(...)                                                                             \
  int main(void) {                                                                                 \
    const struct CMUnitTest tests[] = {__VA_ARGS__};                                               \
    return cmocka_run_group_tests(tests, nullptr, nullptr);                                        \
  }

#endif
