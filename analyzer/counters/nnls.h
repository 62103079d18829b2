// Solves non-negative least squares (NNLS) from the normal equations: it finds the x >= 0 that
// minimises x'Gx - 2b'x. One Gram matrix G is factorised once, and serves many right-hand sides b.
#ifndef ANALYZER_COUNTERS_NNLS_H
#define ANALYZER_COUNTERS_NNLS_H

#include <stddef.h>

struct nnls;

// `gram` must be `size` by `size`, symmetric and positive semi-definite. It is not needed after the
// call. Returns nullptr when memory runs out.
struct nnls *nnls_new(const double *gram, size_t size);
void nnls_free(struct nnls *nnls);

// `values` holds the right-hand side b on entry, and the solution x on return.
void nnls_solve(struct nnls *nnls, double *values);

// Returns the variance inflation factor of an unknown, which shows how far it is correlated with
// the others. It is 1 for an independent one, and about a million for one that cannot be told apart
// from them at all.
double nnls_inflation(const struct nnls *nnls, size_t unknown);

#endif
