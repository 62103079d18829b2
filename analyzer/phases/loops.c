// An anchor may be anywhere in a step. Cutting at the anchor itself would lose a step wherever
// the loop is interrupted, so each cut is moved back to where the program's own step starts.
#include "analyzer/phases/loops.h"

#include <stdlib.h>

// The evidence for an offset, in points.
enum { FOR_TRACE_EDGE = 2, FOR_SYNC = 3, FOR_INTERRUPTION = 4 };
enum { MAX_INTERRUPTIONS = 64 };

static bool same_launch(const struct block_launch *a, const struct block_launch *b,
                        struct anchor anchor) {
  return a->function == b->function && (anchor.config == ANY || a->config == b->config);
}

// Returns how many launches from the anchor at `at` on are those of the example.
static size_t match_forward(const struct block *block, const struct anchor_choice *choice,
                            size_t at, size_t end) {
  const struct block_launch *launches = block->launches.items;
  size_t count = 0;
  while (
      count < stretch_length(choice->example) && at + count < end &&
      same_launch(&launches[at + count], &launches[choice->example.begin + count], choice->anchor))
    count++;
  return count;
}

// The same for those before the anchor.
static size_t match_backward(const struct block *block, const struct anchor_choice *choice,
                             size_t at, size_t begin) {
  const struct block_launch *launches = block->launches.items;
  size_t count = 0;
  while (count + 1 < stretch_length(choice->example) && at - count > begin &&
         same_launch(&launches[at - count - 1], &launches[choice->example.end - count - 1],
                     choice->anchor))
    count++;
  return count;
}

static void vote(int *points, size_t least, size_t most, int weight) {
  // NOLINTNEXTLINE(clang-analyzer-security.ArrayBound): no match is longer than a step.
  for (size_t offset = least; offset <= most; offset++) points[offset] += weight;
}

// Wherever the loop starts, ends or is interrupted, only some offsets leave the nearest steps
// whole.
static void vote_for_whole_steps(const struct block *block, const struct anchor_choice *choice,
                                 int *points) {
  size_t length = stretch_length(choice->example), votes = 0;
  for (struct stretch free = {}; votes < MAX_INTERRUPTIONS && block_next_free(block, &free);) {
    size_t at = anchor_next(block, choice->anchor, free, SIZE_MAX);
    if (at == free.end) continue;
    vote(points, 0, match_backward(block, choice, at, free.begin), FOR_TRACE_EDGE);
    for (size_t next; (next = anchor_next(block, choice->anchor, free, at)) < free.end; at = next) {
      if (next - at <= length || anchor_lengths_alike(next - at, length) ||
          votes >= MAX_INTERRUPTIONS)
        continue;
      votes++;
      vote(points, length - match_forward(block, choice, at, next),
           match_backward(block, choice, next, at + 1), FOR_INTERRUPTION);
    }
    vote(points, length - match_forward(block, choice, at, free.end), length - 1, FOR_TRACE_EDGE);
    votes++;
  }
}

bool loop_make(const struct block *block, const struct anchor_choice *choice, struct loop *loop) {
  size_t length = stretch_length(choice->example), offset = 0;
  const struct block_launch *anchor = &block->launches.items[choice->example.end];
  int *points = calloc(length + 1, sizeof *points), best = -1;
  if (!points) return false;
  vote_for_whole_steps(block, choice, points);
  for (size_t back = 0; back < length; back++) {
    const struct block_launch *first = anchor - back;
    int score = points[back] + FOR_SYNC * first->after_sync;
    if (!first->continues_graph && score >= best) best = score, offset = back;
  }
  free(points);
  *loop = (struct loop){choice->anchor, length, offset, (anchor - offset)->function,
                        (anchor - offset - 1)->function};
  return true;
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

// The same for the end of a step that no other follows. It returns no more than `latest`.
static size_t find_end(const struct block *block, const struct loop *loop, size_t anchor,
                       size_t latest) {
  size_t usual = MIN(anchor + loop->length - loop->offset, latest);
  for (size_t away = 0; away <= loop->length / 5; away++) {
    if (usual + away <= latest &&
        block->launches.items[usual + away - 1].function == loop->last_function)
      return usual + away;
    if (usual - anchor > away &&
        block->launches.items[usual - away - 1].function == loop->last_function)
      return usual - away;
  }
  return usual;
}

bool loop_cut(const struct block *block, const struct loop *loop, step_visitor *visit,
              void *context) {
  for (struct stretch free = {}; block_next_free(block, &free);) {
    size_t anchor = anchor_next(block, loop->anchor, free, SIZE_MAX);
    size_t start = anchor < free.end ? find_start(block, loop, free.begin, anchor) : free.end;
    while (anchor < free.end) {
      size_t next_anchor = anchor_next(block, loop->anchor, free, anchor);
      size_t next_start =
          next_anchor < free.end ? find_start(block, loop, anchor + 1, next_anchor) : free.end;
      // A step runs up to the next, unless other work lies between them.
      bool adjoins =
          next_anchor < free.end && anchor_lengths_alike(next_start - start, loop->length);
      size_t end = adjoins ? next_start : find_end(block, loop, anchor, next_anchor);
      bool whole = adjoins || (10 * (end - start) >= 9 * loop->length);
      if (whole && !visit(context, (struct stretch){start, end}, adjoins)) return false;
      anchor = next_anchor;
      start = block->launches.items[end - 1].taken ? MAX(next_start, end) : next_start;
    }
  }
  return true;
}
