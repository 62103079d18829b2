// Mixes are sorted by function, so comparing two is a merge.
#include "analyzer/phases/mix.h"

#include <math.h>

// Moves `at` on to the function, and returns its share or nullptr.
static const struct function_share *find_from(const struct mix *mix, size_t *at,
                                              uint32_t function) {
  while (*at < mix->count && mix->items[*at].function < function) ++*at;
  return *at < mix->count && mix->items[*at].function == function ? &mix->items[*at] : nullptr;
}

struct cover mix_cover(const struct mix *mix, const struct mix *other) {
  struct cover cover = {};
  for (size_t i = 0, at = 0; i < mix->count; i++) {
    const struct function_share *share = &mix->items[i];
    if (!find_from(other, &at, share->function)) continue;
    cover.launches += share->launches;
    cover.time += share->time;
  }
  return cover;
}

double mix_similarity(const struct mix *a, const struct mix *b) {
  struct cover of_a = mix_cover(a, b), of_b = mix_cover(b, a);
  return fmin(of_a.launches + of_a.time, of_b.launches + of_b.time) / 2;
}

double mix_launch_similarity(const struct mix *a, const struct mix *b) {
  return fmin(mix_cover(a, b).launches, mix_cover(b, a).launches);
}

double mix_overlap(const struct mix *a, const struct mix *b) {
  double overlap = 0;
  for (size_t i = 0, at = 0; i < a->count; i++) {
    const struct function_share *match = find_from(b, &at, a->items[i].function);
    if (match) overlap += fminf(a->items[i].launches, match->launches);
  }
  return overlap;
}

static int compare_shares(const void *left, const void *right) {
  const struct function_share *a = left, *b = right;
  return COMPARE(a->function, b->function);
}

void mix_sort(struct mix *mix) {
  array_sort(mix->items, mix->count, sizeof *mix->items, compare_shares);
}

bool mix_copy(struct mix *to, const struct mix *from, const size_t *renumber) {
  for (size_t i = 0; i < from->count; i++) {
    struct function_share share = from->items[i];
    if (renumber) share.function = (uint32_t)renumber[share.function];
    if (!ARRAY_PUSH(to, share)) return false;
  }
  if (renumber) mix_sort(to);
  return true;
}
