// Solves non-negative least squares in two stages. A Cholesky factorisation gives the unconstrained
// solution, and coordinate descent from there finds the non-negative one. The system is scaled to a
// unit diagonal, so that one ridge term and one tolerance suit every unknown.
#include "analyzer/counters/nnls.h"

#include "schema/base/array.h"

#include <math.h>
#include <stdlib.h>

// This is added to the diagonal, so that a singular matrix can be factorised too.
#define RIDGE 1e-6
// The descent stops when no unknown moves by more than this share of the largest scaled entry of b.
#define TOLERANCE 1e-7
enum { MAX_SWEEPS = 5000 };

struct nnls {
  size_t size;
  double *factor;                   // the Cholesky factor L, in the lower triangle
  double *scale, *inflation, *work; // `size` values each, in the allocation of `factor`
  // The non-zero entries off the diagonal, row by row. There are few, because only kernels that
  // appear in the same sample have one.
  ARRAY(struct coupling) couplings;
  size_t *row_ends; // where each row ends in `couplings`
};

struct coupling {
  size_t column;
  double value;
};

static double dot(const double *a, const double *b, size_t count) {
  double sum = 0;
  for (size_t i = 0; i < count; i++) sum += a[i] * b[i];
  return sum;
}

// Solves L y = values in place, where the values before `first` are zero.
static void forward(const struct nnls *nnls, double *values, size_t first) {
  for (size_t i = first; i < nnls->size; i++) {
    const double *row = nnls->factor + i * nnls->size;
    values[i] = (values[i] - dot(row + first, values + first, i - first)) / row[i];
  }
}

// Solves L'x = values in place.
static void backward(const struct nnls *nnls, double *values) {
  for (size_t i = nnls->size; i--;) {
    const double *row = nnls->factor + i * nnls->size;
    values[i] /= row[i];
    for (size_t j = 0; j < i; j++) values[j] -= row[j] * values[i];
  }
}

// Also computes the variance inflation factors, which are the diagonal of the scaled G's inverse.
static bool factorize(struct nnls *nnls, const double *gram) {
  size_t size = nnls->size;
  for (size_t i = 0; i < size; i++)
    nnls->scale[i] = gram[i * size + i] > 0 ? 1 / sqrt(gram[i * size + i]) : 0;
  for (size_t i = 0; i < size; i++) {
    double *row = nnls->factor + i * size;
    for (size_t j = 0; j < size; j++) {
      double value = gram[i * size + j] * nnls->scale[i] * nnls->scale[j];
      if (j != i && value != 0 && !ARRAY_PUSH(&nnls->couplings, (struct coupling){j, value}))
        return false;
      if (j < i)
        row[j] = (value - dot(row, nnls->factor + j * size, j)) / nnls->factor[j * size + j];
    }
    row[i] = sqrt(fmax(1 + RIDGE - dot(row, row, i), RIDGE));
    nnls->row_ends[i] = nnls->couplings.count;
  }
  for (size_t i = 0; i < size; i++) {
    for (size_t j = i; j < size; j++) nnls->work[j] = j == i;
    forward(nnls, nnls->work, i);
    nnls->inflation[i] = dot(nnls->work + i, nnls->work + i, size - i);
  }
  return true;
}

struct nnls *nnls_new(const double *gram, size_t size) {
  struct nnls *nnls = calloc(1, sizeof *nnls);
  if (!nnls) return nullptr;
  nnls->size = size;
  nnls->factor = calloc(size * (size + 3), sizeof *nnls->factor);
  nnls->row_ends = calloc(size, sizeof *nnls->row_ends);
  if (nnls->factor && nnls->row_ends) {
    nnls->scale = nnls->factor + size * size;
    nnls->inflation = nnls->scale + size;
    nnls->work = nnls->inflation + size;
    if (factorize(nnls, gram)) return nnls;
  }
  nnls_free(nnls);
  return nullptr;
}

void nnls_free(struct nnls *nnls) {
  if (!nnls) return;
  free(nnls->factor);
  free(nnls->row_ends);
  free(nnls->couplings.items);
  free(nnls);
}

void nnls_solve(struct nnls *nnls, double *values) {
  double *target = nnls->work, largest = 0;
  for (size_t i = 0; i < nnls->size; i++) {
    target[i] = values[i] *= nnls->scale[i];
    largest = fmax(largest, fabs(target[i]));
  }
  forward(nnls, values, 0);
  backward(nnls, values);
  for (size_t i = 0; i < nnls->size; i++) values[i] = fmax(values[i], 0);
  double change = INFINITY;
  for (int sweep = 0; sweep < MAX_SWEEPS && change > TOLERANCE * largest; sweep++) {
    change = 0;
    for (size_t i = 0, at = 0; i < nnls->size; i++) {
      double value = target[i];
      for (; at < nnls->row_ends[i]; at++)
        value -= nnls->couplings.items[at].value * values[nnls->couplings.items[at].column];
      value = fmax(value / (1 + RIDGE), 0);
      change = fmax(change, fabs(value - values[i]));
      values[i] = value;
    }
  }
  for (size_t i = 0; i < nnls->size; i++) values[i] *= nnls->scale[i];
}

double nnls_inflation(const struct nnls *nnls, size_t unknown) { return nnls->inflation[unknown]; }
