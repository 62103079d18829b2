// A solution is right if it meets the conditions for an optimum, which need no second solver.
#include "analyzer/counters/nnls.h"
#include "tests/unit/unit.h"

#include <math.h>
#include <string.h>

enum { MOST = 24 };

static void solutions_are_optimal(void **state) {
  for (int round = 0; round < 500; round++) {
    size_t size = (size_t)random_between(1, MOST);
    double gram[MOST * MOST] = {0}, wanted[MOST] = {0}, x[MOST];
    // With fewer samples than unknowns the matrix is singular.
    for (int sample = random_between(1, 60); sample--;) {
      double row[MOST], value = random_between(0, 1000) / 1e3;
      for (size_t i = 0; i < size; i++)
        row[i] = random_between(0, 2) ? 0 : random_between(1, 100) / 1e2;
      for (size_t i = 0; i < size; i++) {
        wanted[i] += row[i] * value;
        for (size_t j = 0; j < size; j++) gram[i * size + j] += row[i] * row[j];
      }
    }
    struct nnls *nnls = nnls_new(gram, size);
    nnls_solve(nnls, memcpy(x, wanted, sizeof x));
    nnls_free(nnls);
    for (size_t i = 0; i < size; i++) {
      double slope = -wanted[i];
      for (size_t j = 0; j < size; j++) slope += gram[i * size + j] * x[j];
      assert_true(x[i] >= 0);
      assert_true(x[i] > 0 ? fabs(slope) < 1e-3 : slope > -1e-3);
    }
  }
}

static void twins_are_flagged(void **state) {
  const double gram[] = {4, 4, 0, 4, 4, 0, 0, 0, 9};
  struct nnls *nnls = nnls_new(gram, 3);
  assert_true(nnls_inflation(nnls, 0) > 1e4);
  assert_true(nnls_inflation(nnls, 1) > 1e4);
  assert_float_equal(nnls_inflation(nnls, 2), 1, 1e-3);
  nnls_free(nnls);
}

RUN_TESTS(cmocka_unit_test(solutions_are_optimal), cmocka_unit_test(twins_are_flagged))
