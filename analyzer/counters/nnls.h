// Non-negative least squares from the normal equations: the x >= 0 that minimises x'Gx - 2b'x.
// One Gram matrix G serves many right-hand sides b.
#ifndef ANALYZER_COUNTERS_NNLS_H
#define ANALYZER_COUNTERS_NNLS_H

#include <stddef.h>

struct nnls;

// `gram` is `size` by `size`, symmetric and positive semi-definite. NULL when memory runs out.
struct nnls *nnls_new(const double *gram, size_t size);
void nnls_free(struct nnls *nnls);

// Replaces b with x.
void nnls_solve(struct nnls *nnls, double *values);

// By what factor an unknown's variance is inflated because others move with it: 1 if none does,
// and about a million if it cannot be told apart from them at all.
double nnls_inflation(const struct nnls *nnls, size_t unknown);

#endif
