// Which functions a stretch of launches runs, and how alike two such stretches are.
#ifndef ANALYZER_PHASES_MIX_H
#define ANALYZER_PHASES_MIX_H

#include "schema/base/array.h"

#include <stdint.h>

struct function_share {
  uint32_t function;    // its index in the catalog, or in a diff its index in the list of matches
  float launches, time; // shares of the stretch
};

struct mix {
  struct function_share *items; // by rising function
  size_t count, capacity;
};

// The shares of one mix that are in functions which another mix has too.
struct cover {
  double launches, time;
};

struct cover mix_cover(const struct mix *mix, const struct mix *other);
// From 0 to 1: the lesser of the two covers, each the mean of its launches and its time.
double mix_similarity(const struct mix *a, const struct mix *b);
// The same, by launches alone. A library picks its kernels by shape, and those few launches can
// hold most of the time, so this is the more forgiving test.
double mix_launch_similarity(const struct mix *a, const struct mix *b);
// The share of launches that the two have in common, counting how often each function runs.
double mix_overlap(const struct mix *a, const struct mix *b);

void mix_sort(struct mix *mix);
// Copies `from` into an empty mix. Unless `renumber` is nullptr, it maps the functions to new
// numbers. Returns false when memory runs out.
bool mix_copy(struct mix *to, const struct mix *from, const size_t *renumber);

#endif
