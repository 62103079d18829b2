// Tests when the scheduler considers a kernel to be sampled enough.
#include "collector/scheduler/coverage.h"

#include "collector/scheduler/policy.h"
#include "tests/unit/unit.h"

// Three kernels of 200 µs, launched `rounds` times each under one burst, `apart_ns` after another.
static struct deficit deficit_after(int rounds, int64_t apart_ns) {
  const int64_t length_ns = 200 * MICROSECOND;
  struct coverage coverage = {};
  coverage_add_burst(&coverage, (struct burst){0, SECOND, policy.usual_interval_ns});
  for (int64_t launch = 0; launch < INT64_C(3) * rounds; launch++)
    coverage_add_kernel(&coverage,
                        &(struct ended_kernel){{launch * apart_ns, launch * apart_ns + length_ns},
                                               launch,
                                               launch % 3,
                                               (uint64_t)launch % 3});
  struct deficit deficit = coverage_deficit(&coverage, 0, policy.usual_interval_ns);
  coverage_free(&coverage);
  return deficit;
}

static void a_few_launches_alone_are_enough(void **state) {
  assert_true(deficit_after(2, 210 * MICROSECOND).undersampled_ns > 0);
  assert_true(deficit_after(3, 210 * MICROSECOND).undersampled_ns == 0);
}

static void concurrent_kernels_need_many_more(void **state) {
  struct deficit early = deficit_after(20, 70 * MICROSECOND);
  assert_true(early.undersampled_ns == early.working_ns);
  assert_true(deficit_after(100, 70 * MICROSECOND).undersampled_ns == 0);
}

RUN_TESTS(cmocka_unit_test(a_few_launches_alone_are_enough),
          cmocka_unit_test(concurrent_kernels_need_many_more))
