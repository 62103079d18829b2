// Every function, and every pair of consecutive functions, is a candidate, and one pass measures
// them all. Pairs find the step of a program in which no function runs just once a step.
#include "analyzer/phases/anchors.h"

#include "schema/base/hash.h"

#include <stdlib.h>

// A candidate needs this share of the kernel time, or of the launches, that the best one covers
// with regular intervals.
#define ENOUGH_COVER 0.25
// Candidates whose intervals differ by less than this factor cut the same steps.
#define SAME_LENGTH 1.1
// Two intervals are evidence enough if they are this long and run exactly the same functions.
enum { CONVINCING_LENGTH = 8 };
// The example comes from the first intervals, where the host's syncs are known, but not from the
// very first, which may be warm-up.
enum { EXAMPLE_AMONG = 8 };
enum { PAIR_HANDICAP = 8, PAIR_SLOTS = 1 << 13, MAX_PAIRS = PAIR_SLOTS / 2 };

// The running totals at one launch.
struct position {
  size_t index, graph;
  uint64_t signature; // a sum of hashes of the functions
  double time_ns;
};

struct candidate {
  struct anchor anchor;
  bool seen;
  struct position latest;
  size_t length;                               // of its latest interval
  uint64_t signature;                          // likewise
  size_t intervals, regular, regular_launches; // a regular interval is like the one before it
  double regular_ns;
  struct stretch example;
  bool example_repeats; // the interval before the example had exactly the same functions
};

static bool matches(const struct block_launch *launch, bool has_previous, struct anchor anchor) {
  return launch->function == anchor.function &&
         (anchor.config == ANY || launch->config == anchor.config) &&
         (anchor.previous_function == ANY ||
          (has_previous && launch[-1].function == anchor.previous_function));
}

size_t anchor_next(const struct block *block, struct anchor anchor, struct stretch within,
                   size_t at) {
  const struct block_launch *launches = block->launches.items;
  size_t next = at == SIZE_MAX ? within.begin : at + 1;
  while (at != SIZE_MAX && next < within.end && launches[next].continues_graph) next++;
  while (next < within.end && !matches(&launches[next], next > within.begin, anchor)) next++;
  return next;
}

static inline void occur(struct candidate *candidate, const struct position *now, size_t begin) {
  const struct position *latest = &candidate->latest;
  if (candidate->seen && latest->graph == now->graph) return;
  if (candidate->seen && latest->index >= begin) {
    size_t length = now->index - latest->index;
    uint64_t signature = now->signature - latest->signature;
    if (candidate->intervals++ && anchor_lengths_alike(length, candidate->length)) {
      bool repeats = signature == candidate->signature;
      candidate->regular_launches += length;
      candidate->regular_ns += now->time_ns - latest->time_ns;
      if (candidate->regular++ < EXAMPLE_AMONG ? repeats >= candidate->example_repeats
                                               : repeats > candidate->example_repeats) {
        candidate->example = (struct stretch){latest->index, now->index};
        candidate->example_repeats = repeats;
      }
    }
    candidate->length = length;
    candidate->signature = signature;
  }
  candidate->seen = true;
  candidate->latest = *now;
}

// Returns nullptr once the table is full.
static struct candidate *find_pair(struct candidate *pairs, size_t *count, struct anchor anchor) {
  size_t slot = hash_step(anchor.function, (uint64_t)anchor.previous_function << 32) % PAIR_SLOTS;
  for (; pairs[slot].seen; slot = (slot + 1) % PAIR_SLOTS)
    if (pairs[slot].anchor.function == anchor.function &&
        pairs[slot].anchor.previous_function == anchor.previous_function)
      return &pairs[slot];
  if (*count == MAX_PAIRS) return nullptr;
  ++*count;
  pairs[slot].anchor = anchor;
  return &pairs[slot];
}

static void measure(const struct block *block, struct candidate *functions,
                    struct candidate *pairs) {
  struct position now = {};
  size_t pair_count = 0;
  for (struct stretch free = {}; block_next_free(block, &free);)
    for (now.index = free.begin; now.index < free.end; now.index++) {
      const struct block_launch *launch = &block->launches.items[now.index];
      now.graph += !launch->continues_graph || now.index == free.begin;
      occur(&functions[launch->function], &now, free.begin);
      struct candidate *pair =
          now.index > free.begin && launch[-1].function != launch->function
              ? find_pair(pairs, &pair_count,
                          (struct anchor){launch->function, launch[-1].function, ANY})
              : nullptr;
      if (pair) occur(pair, &now, free.begin);
      now.signature += hash_step(1, launch->function + 2);
      now.time_ns += launch->duration_ns;
    }
}

static bool is_regular(const struct candidate *candidate) {
  return 2 * candidate->regular + 1 >= candidate->intervals &&
         (candidate->regular > 1 ||
          (candidate->example_repeats && stretch_length(candidate->example) >= CONVINCING_LENGTH));
}

static double mean_length(const struct candidate *candidate) {
  return (double)candidate->regular_launches / (double)candidate->regular;
}

// An anchor that also runs in another phase has more irregular intervals.
static int64_t merit(const struct candidate *candidate) {
  return 2 * (int64_t)candidate->regular - (int64_t)candidate->intervals;
}

bool anchors_choose(const struct block *block, struct anchor_choice *choice) {
  size_t functions = block->catalog->functions.count, count = functions + PAIR_SLOTS;
  struct candidate *all = calloc(count, sizeof *all), *best = nullptr;
  if (!all) return false;
  measure(block, all, all + functions);
  double most_ns = 0, most_launches = 0, longest = 0;
  for (size_t i = 0; i < count; i++) {
    if (all[i].regular && !is_regular(&all[i])) all[i].regular = 0;
    if (!all[i].regular) continue;
    most_ns = fmax(most_ns, all[i].regular_ns);
    most_launches = fmax(most_launches, (double)all[i].regular_launches);
  }
  for (size_t i = 0; i < count; i++) {
    if (all[i].regular && all[i].regular_ns < ENOUGH_COVER * most_ns &&
        (double)all[i].regular_launches < ENOUGH_COVER * most_launches)
      all[i].regular = 0;
    if (all[i].regular) longest = fmax(longest, mean_length(&all[i]));
  }
  // Of those that cut the same steps, take the most regular. A pair must be clearly better than a
  // function, as it may straddle two steps, and kernels in several streams may change their order.
  for (size_t i = 0; i < count; i++)
    if (all[i].regular && SAME_LENGTH * mean_length(&all[i]) >= longest &&
        (!best || merit(&all[i]) >
                      merit(best) + (i >= functions && best < all + functions ? PAIR_HANDICAP : 0)))
      best = &all[i];
  *choice = (struct anchor_choice){};
  if (best)
    *choice = (struct anchor_choice){
        best < all + functions ? (struct anchor){(uint32_t)(best - all), ANY, ANY} : best->anchor,
        best->example, best->regular_ns};
  free(all);
  return true;
}
