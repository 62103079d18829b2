// Tests the non-negative least squares solver on random problems. Each solution is checked against
// the Karush-Kuhn-Tucker conditions for an optimum, so no reference solver is needed.
#include "analyzer/counters/nnls.h"
#include "tests/unit/unit.h"

#include <math.h>
#include <string.h>

enum { MAX_UNKNOWNS = 24 };

static void solutions_are_optimal(void **state) {
  for (int round = 0; round < 500; round++) {
    size_t size = (size_t)random_between(1, MAX_UNKNOWNS);
    double gram[MAX_UNKNOWNS * MAX_UNKNOWNS] = {}, b[MAX_UNKNOWNS] = {}, x[MAX_UNKNOWNS];
    // With fewer samples than unknowns the matrix is singular.
    for (int sample = random_between(1, 60); sample--;) {
      double row[MAX_UNKNOWNS], value = random_between(0, 1000) / 1e3;
      for (size_t i = 0; i < size; i++)
        row[i] = random_between(0, 2) ? 0 : random_between(1, 100) / 1e2;
      for (size_t i = 0; i < size; i++) {
        b[i] += row[i] * value;
        for (size_t j = 0; j < size; j++) gram[i * size + j] += row[i] * row[j];
      }
    }
    struct nnls *nnls = nnls_new(gram, size);
    nnls_solve(nnls, memcpy(x, b, sizeof x));
    nnls_free(nnls);
    for (size_t i = 0; i < size; i++) {
      double gradient = -b[i];
      for (size_t j = 0; j < size; j++) gradient += gram[i * size + j] * x[j];
      assert_true(x[i] >= 0);
      // The gradient must be zero, except that it may be positive where the bound x >= 0 is active.
      assert_true(x[i] > 0 ? fabs(gradient) < 1e-3 : gradient > -1e-3);
    }
  }
}

// The first two unknowns always appear together, so no data can separate them.
static void collinear_unknowns_are_flagged(void **state) {
  const double gram[] = {4, 4, 0, 4, 4, 0, 0, 0, 9};
  struct nnls *nnls = nnls_new(gram, 3);
  assert_true(nnls_inflation(nnls, 0) > 1e4);
  assert_true(nnls_inflation(nnls, 1) > 1e4);
  assert_float_equal(nnls_inflation(nnls, 2), 1, 1e-3);
  nnls_free(nnls);
}

RUN_TESTS(cmocka_unit_test(solutions_are_optimal), cmocka_unit_test(collinear_unknowns_are_flagged))
