// An anchor may be anywhere in a step. Cutting at the anchor itself would lose a step wherever
// the loop is interrupted, so each cut is moved back to where the program's own step starts.
#include "analyzer/phases/loops.h"

static size_t distance(size_t a, size_t b) { return a > b ? a - b : b - a; }

// Going back from the example, the launches repeat until the start of some step. If the host syncs,
// the step starts after the sync that is nearest to that point.
struct loop loop_of(const struct block *block, const struct anchor_choice *choice) {
  const struct block_launch *launches = block->launches.items;
  struct stretch example = choice->example, around = block_free_around(block, example.begin);
  size_t length = stretch_length(example), start = example.begin;
  while (start > around.begin &&
         launches[start - 1].function == launches[start - 1 + length].function &&
         (choice->anchor.config == ANY ||
          launches[start - 1].config == launches[start - 1 + length].config))
    start--;
  size_t repeating = (example.begin - start) % length, offset = repeating, nearest = SIZE_MAX;
  for (size_t back = 0; back < length; back++) {
    size_t apart = MIN(distance(back, repeating), length - distance(back, repeating));
    if (launches[example.end - back].after_sync && apart < nearest) nearest = apart, offset = back;
  }
  while (offset + 1 < length && launches[example.end - offset].continues_graph) offset++;
  return (struct loop){choice->anchor, length, offset, launches[example.end - offset].function,
                       launches[example.end - offset - 1].function};
}

// Steps differ by a few launches, so this looks near the usual place for the usual first function,
// and best for one that follows the usual last. It returns no less than `earliest`.
static size_t find_start(const struct block *block, const struct loop *loop, size_t earliest,
                         size_t anchor) {
  const struct block_launch *launches = block->launches.items;
  if (!loop->offset) return anchor;
  size_t usual = anchor - MIN(loop->offset, anchor - earliest), best = SIZE_MAX;
  for (size_t away = 0; away <= loop->length / 5 + 1; away++)
    for (int later = 0; later < 2; later++) {
      if (away > (later ? anchor - usual : usual - earliest)) continue;
      size_t at = later ? usual + away : usual - away;
      if (launches[at].function != loop->first_function || launches[at].continues_graph) continue;
      if (at == earliest || launches[at - 1].function == loop->last_function) return at;
      // Within a step of layers the first function may recur, so the usual place is trusted.
      if (!away) return at;
      if (best == SIZE_MAX) best = at;
    }
  return best == SIZE_MAX ? usual : best;
}

bool loop_cut(const struct block *block, const struct loop *loop, step_visitor *visit,
              void *context) {
  for (struct stretch free = {0}; block_next_free(block, &free);) {
    size_t anchor = anchor_next(block, loop->anchor, free, SIZE_MAX);
    size_t start = anchor < free.end ? find_start(block, loop, free.begin, anchor) : free.end;
    while (anchor < free.end) {
      size_t next_anchor = anchor_next(block, loop->anchor, free, anchor);
      size_t next_start =
          next_anchor < free.end ? find_start(block, loop, anchor + 1, next_anchor) : free.end;
      // A step runs up to the next, unless other work lies between them.
      bool adjoins =
          next_anchor < free.end && anchor_lengths_alike(next_start - start, loop->length);
      size_t end = adjoins ? next_start : MIN(anchor + loop->length - loop->offset, next_start);
      bool whole = adjoins || (10 * (end - start) >= 9 * loop->length);
      if (whole && !visit(context, (struct stretch){start, end})) return false;
      anchor = next_anchor, start = next_start;
    }
  }
  return true;
}
