// When the collector holds that a kernel has been sampled enough.
#include "collector/scheduler/coverage.h"

#include "tests/unit/unit.h"

// Three kernels of 200 µs, launched `rounds` times each under one burst, `apart_ns` after another.
static struct need need_after(int rounds, int64_t apart_ns) {
  const int64_t length_ns = 200 * MICROSECOND;
  struct evidence evidence = {0};
  evidence_burst(&evidence, (struct burst){0, SECOND, USUAL_INTERVAL});
  for (int64_t launch = 0; launch < INT64_C(3) * rounds; launch++)
    evidence_kernel(&evidence, launch % 3, launch % 3, false,
                    (struct span){launch * apart_ns, launch * apart_ns + length_ns});
  struct need need = evidence_need(&evidence, USUAL_INTERVAL);
  evidence_free(&evidence);
  return need;
}

static void a_few_launches_alone_are_enough(void **state) {
  assert_true(need_after(1, 210 * MICROSECOND).thin_ns > 0);
  assert_true(need_after(3, 210 * MICROSECOND).thin_ns == 0);
}

static void a_crowd_needs_many_more(void **state) {
  struct need early = need_after(20, 70 * MICROSECOND);
  assert_true(early.thin_ns == early.recent_ns);
  assert_true(need_after(100, 70 * MICROSECOND).thin_ns == 0);
}

RUN_TESTS(cmocka_unit_test(a_few_launches_alone_are_enough),
          cmocka_unit_test(a_crowd_needs_many_more))
