// docs/internals.md gives the reason for each rule.
#include "analyzer/phases/layers.h"

#include <stdlib.h>

// The inner intervals must hold most of the outer stretch's launches, or enough of both those and
// its time.
#define MOST_LAUNCHES 0.70
#define ENOUGH_LAUNCHES 0.25
#define ENOUGH_TIME (1 / 3.0)
// Shares of the outer stretch's kernel time.
#define TRIFLE 0.01     // other work that cannot be a model's head or an optimizer
#define LONE_EXTRA 0.10 // the same, for a single function
// Shares of the inner intervals.
#define MOSTLY_ALIKE 0.70
#define MOSTLY_SYNCED 0.90
// Few models have longer layers or more of them, and few programs accumulate more gradients.
enum { LONGEST_LAYER = 150, MOST_LAYERS = 128, MOST_ACCUMULATED = 16 };
enum { FEWEST_FOR_LONE_EXTRA = 5, MAX_FUNCTIONS_TRIED = 48, LONGEST_SHAPE_CYCLE = 16 };

struct interval_of_inner {
  int64_t length;
  size_t begin;
};

// How the outer stretch is made up.
struct makeup {
  size_t repeats, alike, synced;
  struct stretch usual;
  double outer_ns, alike_ns, extra_ns;
  size_t extra_functions;
  bool inner_optimizes, extra_optimizes, inner_attends, extra_attends;
};

static bool has_sync(const struct block *block, struct stretch stretch) {
  // A sync at the end of a stretch is noted on the launch after it.
  for (size_t i = stretch.begin + 1; i <= stretch.end && i < block->launches.count; i++)
    if (block->launches.items[i].after_sync) return true;
  return false;
}

static bool measure_intervals(const struct block *block, struct stretch outer, struct anchor inner,
                              struct makeup *makeup) {
  ARRAY(struct interval_of_inner) intervals = {};
  size_t at = anchor_next(block, inner, outer, SIZE_MAX);
  for (size_t next; at < outer.end && (next = anchor_next(block, inner, outer, at)) < outer.end;
       at = next)
    if (!ARRAY_PUSH(&intervals, (struct interval_of_inner){(int64_t)(next - at), at})) {
      free(intervals.items);
      return false;
    }
  array_sort(intervals.items, intervals.count, sizeof *intervals.items, compare_integers);
  makeup->repeats = intervals.count + 1;
  for (size_t i = 0; i < intervals.count; i++) {
    const struct interval_of_inner *usual = &intervals.items[(intervals.count - 1) / 2],
                                   *interval = &intervals.items[i];
    struct stretch stretch = {interval->begin, interval->begin + (size_t)interval->length};
    if (interval == usual) makeup->usual = stretch;
    if (!anchor_lengths_alike((size_t)interval->length, (size_t)usual->length)) continue;
    makeup->alike++;
    makeup->synced += has_sync(block, stretch);
    makeup->alike_ns += block_time_ns(block, stretch);
  }
  free(intervals.items);
  return true;
}

// The extra work is what the outer stretch launches beyond that many copies of the usual interval.
static bool measure_extras(struct block *block, struct stretch outer, struct makeup *makeup) {
  struct mix all = {}, usual = {};
  bool done = block_mix(block, outer, &all) && block_mix(block, makeup->usual, &usual);
  for (size_t i = 0, at = 0; done && i < all.count; i++) {
    const struct function_share *share = &all.items[i];
    bool in_usual = at < usual.count && usual.items[at].function == share->function,
         optimizes = block->catalog->functions.items[share->function].optimizes;
    double launches = round(share->launches * (double)stretch_length(outer)),
           explained =
               in_usual
                   ? round(usual.items[at++].launches * (double)stretch_length(makeup->usual)) *
                         (double)makeup->repeats
                   : 0;
    bool attends = block->catalog->functions.items[share->function].attends;
    makeup->inner_attends |= in_usual && attends && explained >= 2 * (double)makeup->repeats;
    makeup->inner_optimizes |= in_usual && optimizes;
    if (launches <= explained) continue;
    makeup->extra_ns += share->time * makeup->outer_ns * (1 - explained / launches);
    makeup->extra_functions++;
    makeup->extra_optimizes |= !in_usual && optimizes;
    makeup->extra_attends |= attends;
  }
  free(all.items);
  free(usual.items);
  return done;
}

static bool is_step(const struct makeup *makeup, bool outer_synced, bool count_varies) {
  bool several = makeup->repeats > 2, long_inner = stretch_length(makeup->usual) >= LONGEST_LAYER;
  double extra = makeup->extra_ns / makeup->outer_ns;
  // Gradient accumulation: the optimizer ends the step, however little time it takes.
  if (makeup->extra_optimizes && !makeup->inner_optimizes) return false;
  if (several && (double)makeup->synced >= MOSTLY_SYNCED * (double)makeup->alike) return true;
  if (several && (makeup->inner_optimizes || count_varies)) return true;
  if (long_inner ? makeup->repeats > MOST_ACCUMULATED
                 : makeup->repeats > MOST_LAYERS && extra < LONE_EXTRA)
    return true;
  // The inner stretch has layers of its own, and the rest is another pass, such as a prefill.
  if (several && makeup->inner_attends && makeup->extra_attends) return true;
  if (makeup->extra_functions == 1 && makeup->repeats >= FEWEST_FOR_LONE_EXTRA)
    return extra < LONE_EXTRA;
  // An embedding and a head can be very short, but the host waits for the result of the pass.
  return extra < TRIFLE &&
         (!outer_synced || makeup->extra_functions < 2 || long_inner || makeup->synced);
}

static bool find_step(struct block *block, struct stretch outer, struct anchor inner,
                      bool count_varies, struct stretch *step) {
  struct makeup makeup = {.outer_ns = block_time_ns(block, outer)};
  *step = (struct stretch){};
  if (!measure_intervals(block, outer, inner, &makeup)) return false;
  if (!makeup.alike || (double)makeup.alike < MOSTLY_ALIKE * (double)(makeup.repeats - 1))
    return true;
  // The last repeat has no interval of its own.
  double repeats = (double)makeup.alike + 1;
  double of_time = repeats * makeup.alike_ns / (double)makeup.alike / makeup.outer_ns,
         of_launches =
             repeats * (double)stretch_length(makeup.usual) / (double)stretch_length(outer);
  if (of_launches < MOST_LAUNCHES && !(of_launches >= ENOUGH_LAUNCHES && of_time >= ENOUGH_TIME))
    return true;
  if (!measure_extras(block, outer, &makeup)) return false;
  if (is_step(&makeup, has_sync(block, outer), count_varies)) *step = makeup.usual;
  return true;
}

bool layers_find_step(struct block *block, struct stretch outer, struct anchor inner,
                      struct stretch *step) {
  return find_step(block, outer, inner, false, step);
}

static size_t count_of(const struct block *block, struct anchor anchor, struct stretch within) {
  size_t count = 0;
  for (size_t at = SIZE_MAX; (at = anchor_next(block, anchor, within, at)) < within.end;) count++;
  return count;
}

// A model has the same number of layers in every pass, but a request has any number of tokens.
static bool count_varies(const struct block *block, const struct anchor_choice *outer,
                         struct anchor inner) {
  enum { INTERVALS_TRIED = 16 };
  struct stretch around = block_free_around(block, outer->example.begin);
  size_t usual = count_of(block, inner, outer->example), tried = 0, same = 0;
  for (size_t at = anchor_next(block, outer->anchor, around, SIZE_MAX), next;
       tried < INTERVALS_TRIED &&
       (next = anchor_next(block, outer->anchor, around, at)) < around.end;
       at = next) {
    size_t count = count_of(block, inner, (struct stretch){at, next});
    tried += count > 0;
    same += count == usual;
  }
  return 2 * same <= tried;
}

static int compare_by_launches(const void *left, const void *right) {
  const struct function_share *a = left, *b = right;
  return COMPARE(a->launches, b->launches) ?: COMPARE(b->time, a->time) ?: COMPARE(a->function, b->function);
}

// Tries the functions that repeat least first, as they cut the longest intervals. Of those that
// repeat equally often, it tries the heaviest and the lightest.
static bool descend_once(struct block *block, struct anchor_choice *choice, bool *descended) {
  struct mix mix = {};
  bool done = block_mix(block, choice->example, &mix);
  array_sort(mix.items, mix.count, sizeof *mix.items, compare_by_launches);
  *descended = false;
  for (size_t i = 0, tried = 0; done && !*descended && i < mix.count && tried < MAX_FUNCTIONS_TRIED;
       i++) {
    if (mix.items[i].launches * (float)stretch_length(choice->example) < 1.5F ||
        (i && i + 1 < mix.count && mix.items[i - 1].launches == mix.items[i + 1].launches))
      continue;
    tried++;
    struct anchor inner = {mix.items[i].function, ANY, ANY};
    struct stretch step;
    done = find_step(block, choice->example, inner, count_varies(block, choice, inner), &step);
    if ((*descended = done && stretch_length(step))) choice->anchor = inner, choice->example = step;
  }
  free(mix.items);
  return done;
}

// A loop of one function may run it in a fixed cycle of shapes. That cycle is then the step.
static void extend_to_shape_cycle(const struct block *block, struct anchor_choice *choice) {
  enum { CYCLES = 3 };
  size_t begin = choice->example.begin;
  struct stretch around = block_free_around(block, begin);
  const struct block_launch *first = &block->launches.items[begin];
  size_t length = 1;
  while (length <= LONGEST_SHAPE_CYCLE && begin + length < around.end &&
         first[length].config != first->config)
    length++;
  if (length == 1 || length > LONGEST_SHAPE_CYCLE || begin + CYCLES * length > around.end) return;
  for (size_t i = length; i < CYCLES * length; i++)
    if (first[i].config != first[i - length].config || first[i].function != first->function) return;
  choice->anchor.config = first->config;
  choice->example.end = begin + length;
}

bool layers_descend(struct block *block, struct anchor_choice *choice) {
  for (bool descended = true; descended;)
    if (!descend_once(block, choice, &descended)) return false;
  if (stretch_length(choice->example) == 1) extend_to_shape_cycle(block, choice);
  return true;
}

// A layer runs its attention kernels once and never syncs, and other kernels come both before and
// after them all.
bool layers_are_one_pass(const struct block *block, struct stretch pass,
                         const struct anchor_choice *choice) {
  enum { MOST_ATTENTION_KERNELS = 4 };
  const struct block_launch *launches = block->launches.items;
  struct stretch layer = choice->example;
  size_t attention = 0;
  bool first_is_other = true, last_is_other = true;
  for (size_t i = layer.begin; i < layer.end; i++) {
    const struct function *function = &block->catalog->functions.items[launches[i].function];
    if (function->optimizes) return false;
    attention += function->attends;
    if (function->attends &&
        count_of(block, (struct anchor){launches[i].function, ANY, ANY}, layer) > 1)
      return false;
    first_is_other &= launches[i].function != launches[pass.begin].function;
    last_is_other &= launches[i].function != launches[pass.end - 1].function;
  }
  return attention && attention <= MOST_ATTENTION_KERNELS && attention < stretch_length(layer) &&
         !has_sync(block, layer) && first_is_other && last_is_other &&
         stretch_length(pass) <= MOST_LAYERS * stretch_length(layer);
}
