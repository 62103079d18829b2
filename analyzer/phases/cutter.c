// Marked steps are taken first, then those of loops that are already known, then those of new
// loops, longest first. What remains between them are the leftovers.
#include "analyzer/phases/cutter.h"

#include "analyzer/phases/kinds.h"
#include "analyzer/phases/layers.h"
#include "analyzer/phases/loops.h"

#include <stdlib.h>

// A loop with less of a block's kernel time than this is not looked for.
#define SMALLEST_LOOP 0.002
// A loop with this share of its launches in functions of a known kind may be that kind's layer.
#define SHARED_FUNCTIONS 0.5
enum { MAX_LOOPS = 32, MAX_SEARCHES = 24 };

struct cut {
  struct stretch stretch;
  int kind;
};

struct cutter {
  struct segmentation *segmentation;
  struct kinds kinds;
  bool light;
  struct loop loops[MAX_LOOPS];
  int loop_count;
  // These are for the current block.
  struct block *block;
  int current_loop;
  ARRAY(struct cut) steps;
};

struct cutter *cutter_new(struct segmentation *segmentation, bool light) {
  struct cutter *cutter = calloc(1, sizeof *cutter);
  if (cutter) *cutter = (struct cutter){segmentation, {segmentation}, light};
  return cutter;
}

void cutter_free(struct cutter *cutter) {
  if (!cutter) return;
  kinds_free(&cutter->kinds);
  free(cutter->steps.items);
  free(cutter);
}

static bool add_step(struct cutter *cutter, struct stretch step, int kind) {
  block_take(cutter->block, step);
  return ARRAY_PUSH(&cutter->steps, (struct cut){step, kind});
}

// A marked step runs from its first kernel to its last, with any unmarked ones in between.
static bool take_marked_steps(struct cutter *cutter, bool last) {
  const struct block_launch *launches = cutter->block->launches.items;
  size_t count = cutter->block->launches.count;
  for (size_t begin = 0, next; begin < count; begin = next) {
    size_t end = next = begin + 1;
    if (launches[begin].mark == NO_MARK) continue;
    for (; next < count && !launches[next].starts_mark; next++)
      if (launches[next].mark != NO_MARK) end = next + 1;
    bool cut_off = cutter->light && (end == count ? last : launches[end].after_break);
    for (size_t i = begin; cutter->light && i < end; i++) cut_off |= launches[i].after_break;
    int kind = !launches[begin].starts_mark ? REST_OF_STEP : PARTIAL_STEP;
    if (kind == PARTIAL_STEP && !cut_off &&
        !kinds_of_step(&cutter->kinds, cutter->block, (struct stretch){begin, end}, FROM_MARK,
                       launches[begin].mark, &kind))
      return false;
    if (!add_step(cutter, (struct stretch){begin, end}, kind)) return false;
  }
  return true;
}

static bool visit_step(void *context, struct stretch step, bool adjoins) {
  struct cutter *cutter = context;
  int kind;
  bool whole = true;
  // Where the loop stops, the stretch may be half a step and half of something else.
  if (!adjoins &&
      !kinds_is_whole_step(&cutter->kinds, cutter->block, step, cutter->current_loop, &whole))
    return false;
  if (!whole) return true;
  return kinds_of_step(&cutter->kinds, cutter->block, step, FROM_LOOP, cutter->current_loop,
                       &kind) &&
         (kind == UNIQUE_WORK || add_step(cutter, step, kind));
}

static bool take_steps_of(struct cutter *cutter, int loop) {
  cutter->current_loop = loop;
  return loop_cut(cutter->block, &cutter->loops[loop], visit_step, cutter);
}

// Between the steps of other loops lie passes that run once each time, such as a prefill. What
// repeats inside those is a layer. This rules out the launches of such passes, and sets `found`.
static bool rule_out_layers(struct cutter *cutter, const struct anchor_choice *choice,
                            bool *found) {
  struct block *block = cutter->block;
  size_t holders = 0;
  for (struct stretch free = {}; block_next_free(block, &free);)
    holders += anchor_next(block, choice->anchor, free, SIZE_MAX) < free.end;
  struct stretch pass = block_free_around(block, choice->example.begin), step;
  double shared = 0;
  if (cutter->segmentation->kinds.count &&
      !kinds_known_share(&cutter->kinds, block, choice->example, &shared))
    return false;
  *found = holders == 1 && layers_are_one_pass(block, pass, choice);
  if (!*found && cutter->segmentation->kinds.count && (holders > 1 || shared >= SHARED_FUNCTIONS)) {
    if (!layers_find_step(block, pass, choice->anchor, &step)) return false;
    *found = !stretch_length(step);
  }
  for (struct stretch free = {}; *found && block_next_free(block, &free);)
    if (free.begin == pass.begin || (stretch_length(free) <= 2 * stretch_length(pass) &&
                                     anchor_next(block, choice->anchor, free, SIZE_MAX) < free.end))
      block_take(block, free);
  return true;
}

static bool find_new_loops(struct cutter *cutter) {
  struct block *block = cutter->block;
  double least_ns =
      SMALLEST_LOOP * block_time_ns(block, (struct stretch){0, block->launches.count});
  for (int search = 0; search < MAX_SEARCHES && cutter->loop_count < MAX_LOOPS; search++) {
    double free_ns = 0;
    for (struct stretch free = {}; block_next_free(block, &free);)
      free_ns += block_time_ns(block, free);
    if (free_ns <= least_ns) break;
    struct anchor_choice choice;
    bool is_layer;
    if (!anchors_choose(block, &choice)) return false;
    if (choice.time_ns <= least_ns) break;
    if (!layers_descend(block, &choice) || !rule_out_layers(cutter, &choice, &is_layer))
      return false;
    if (is_layer) continue;
    // The example is the loop's first kind, against which its other steps are tested.
    int loop = cutter->loop_count++, kind;
    if (!loop_make(block, &choice, &cutter->loops[loop]) ||
        !kinds_of_step(&cutter->kinds, block, choice.example, FROM_LOOP, loop, &kind) ||
        !take_steps_of(cutter, loop))
      return false;
  }
  return true;
}

static int compare_cuts(const void *left, const void *right) {
  const struct cut *a = left, *b = right;
  return COMPARE(a->stretch.begin, b->stretch.begin);
}

// Adds a cut for each leftover. They are classified last to first, so that the kinds which recur
// between steps are known by the time that the start of the run is looked at.
static bool classify_leftovers(struct cutter *cutter, size_t end, bool last) {
  const struct block_launch *launches = cutter->block->launches.items;
  const struct segmentation *segmentation = cutter->segmentation;
  int previous_block = segmentation->pieces.count
                           ? segmentation->pieces.items[segmentation->pieces.count - 1].kind
                           : UNIQUE_WORK;
  int after = UNIQUE_WORK;
  for (size_t i = cutter->steps.count, stop = end;; i--) {
    struct cut before = i ? cutter->steps.items[i - 1] : (struct cut){.kind = previous_block};
    for (size_t begin = stop; stop > before.stretch.end; stop = begin) {
      while (--begin > before.stretch.end && !launches[begin].after_break) continue;
      struct leftover leftover = {
          {begin, stop},
          before.kind,
          after,
          .opens = launches[begin].after_break,
          .closes = stop == cutter->block->launches.count ? last : launches[stop].after_break};
      struct stretch tail;
      int kind, tail_kind;
      if (!kinds_split_tail(&cutter->kinds, cutter->block, &leftover, &tail, &tail_kind) ||
          (stretch_length(tail) && !add_step(cutter, tail, tail_kind)) ||
          !kinds_of_leftover(&cutter->kinds, cutter->block, &leftover, &kind) ||
          !add_step(cutter, leftover.stretch, kind))
        return false;
    }
    if (!i) return true;
    stop = before.stretch.begin, after = before.kind;
  }
}

static bool add_piece(struct cutter *cutter, const struct cut *cut, int64_t busy_until_ns) {
  const struct block *block = cutter->block;
  const struct block_launch *first = &block->launches.items[cut->stretch.begin],
                            *next = &block->launches.items[cut->stretch.end];
  int64_t work_end_ns = cut->stretch.end < block->launches.count
                            ? next->start_ns - (int64_t)next->idle_ns
                            : busy_until_ns;
  return segmentation_add_piece(
      cutter->segmentation,
      (struct piece){first->start_ns, MAX(work_end_ns, first->start_ns), cut->kind != REST_OF_STEP,
                     (int64_t)stretch_length(cut->stretch), block_time_ns(block, cut->stretch),
                     cut->kind == REST_OF_STEP ? UNIQUE_WORK : cut->kind});
}

bool cutter_cut(struct cutter *cutter, struct block *block, int64_t busy_until_ns, bool last) {
  cutter->block = block;
  cutter->steps.count = 0;
  bool done = take_marked_steps(cutter, last);
  for (int loop = 0; done && loop < cutter->loop_count; loop++) done = take_steps_of(cutter, loop);
  if (!done || !find_new_loops(cutter)) return false;
  array_sort(cutter->steps.items, cutter->steps.count, sizeof(struct cut), compare_cuts);
  size_t count = block->launches.count, end = count;
  if (!last && cutter->steps.count &&
      cutter->steps.items[cutter->steps.count - 1].stretch.begin >= count / 2)
    end = cutter->steps.items[--cutter->steps.count].stretch.begin;
  size_t step_count = cutter->steps.count;
  if (!classify_leftovers(cutter, end, last)) return false;
  if (cutter->steps.count > step_count)
    array_sort(cutter->steps.items, cutter->steps.count, sizeof(struct cut), compare_cuts);
  for (size_t i = 0; i < cutter->steps.count; i++)
    if (!add_piece(cutter, &cutter->steps.items[i], busy_until_ns)) return false;
  block->launches.count = count - end;
  for (size_t i = end; i < count; i++) {
    block->launches.items[i - end] = block->launches.items[i];
    block->launches.items[i - end].taken = false;
  }
  return true;
}
