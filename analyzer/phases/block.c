// Each of these takes time in proportion to the stretch, however many functions the run has.
#include "analyzer/phases/block.h"

#include "schema/base/hash.h"

bool block_next_free(const struct block *block, struct stretch *stretch) {
  const struct block_launch *launches = block->launches.items;
  size_t count = block->launches.count, at = stretch->end;
  while (at < count && launches[at].taken) at++;
  if (at == count) return false;
  stretch->begin = at++;
  while (at < count && !launches[at].taken && !launches[at].after_break) at++;
  stretch->end = at;
  return true;
}

struct stretch block_free_around(const struct block *block, size_t at) {
  const struct block_launch *launches = block->launches.items;
  while (at && !launches[at].after_break && !launches[at - 1].taken) at--;
  struct stretch stretch = {at, at};
  block_next_free(block, &stretch);
  return stretch;
}

void block_take(struct block *block, struct stretch stretch) {
  for (size_t i = stretch.begin; i < stretch.end; i++) block->launches.items[i].taken = true;
}

double block_time_ns(const struct block *block, struct stretch stretch) {
  double time_ns = 0;
  for (size_t i = stretch.begin; i < stretch.end; i++)
    time_ns += block->launches.items[i].duration_ns;
  return time_ns;
}

uint64_t block_function_set(struct block *block, struct stretch stretch) {
  const struct block_launch *launches = block->launches.items;
  uint64_t hash = 0;
  for (size_t i = stretch.begin; i < stretch.end; i++) {
    uint32_t *seen = &block->counts[launches[i].function].launches;
    if (!*seen) hash += hash_step(1, launches[i].function + 2);
    *seen = 1;
  }
  for (size_t i = stretch.begin; i < stretch.end; i++)
    block->counts[launches[i].function].launches = 0;
  return hash;
}

bool block_mix(struct block *block, struct stretch stretch, struct mix *mix) {
  const struct block_launch *launches = block->launches.items;
  mix->count = 0;
  if (!ARRAY_RESERVE(mix, MIN(stretch_length(stretch), block->catalog->functions.count)))
    return false;
  for (size_t i = stretch.begin; i < stretch.end; i++) {
    struct function_count *count = &block->counts[launches[i].function];
    if (!count->launches++)
      mix->items[mix->count++] = (struct function_share){launches[i].function};
    count->time_ns += launches[i].duration_ns;
  }
  double time_ns = block_time_ns(block, stretch);
  for (struct function_share *share = mix->items; share < mix->items + mix->count; share++) {
    struct function_count *count = &block->counts[share->function];
    share->launches = (float)count->launches / (float)stretch_length(stretch);
    share->time = time_ns > 0 ? (float)(count->time_ns / time_ns) : share->launches;
    *count = (struct function_count){};
  }
  mix_sort(mix);
  return true;
}
