// Keeping the causes apart separates a few long waits for a kernel from its many short launch gaps.
#include "analyzer/timeline/gaps.h"

#include <stdlib.h>

enum { CAUSES = PART_COUNT - PART_FIRST_IDLE, MAX_LISTED = 50 };

struct gap_tally {
  const struct catalog *catalog;
  // A row for each direction of copy, and then for each function.
  struct gap_count {
    int64_t count, idle_ns;
  } rows[][CAUSES];
};

struct gap_tally *gap_tally_new(const struct catalog *catalog) {
  struct gap_tally *tally = calloc(
      1, sizeof *tally + (COPY_DIRECTION_COUNT + catalog->functions.count) * sizeof *tally->rows);
  if (tally) tally->catalog = catalog;
  return tally;
}

void gap_tally_free(struct gap_tally *tally) { free(tally); }

void gap_tally_add(struct gap_tally *tally, const struct event *operation,
                   const int64_t gap_ns[PART_COUNT], int64_t most_ns) {
  const struct catalog *catalog = tally->catalog;
  int64_t length_ns = MIN(idle_ns(gap_ns), most_ns);
  if (length_ns <= 0) return;
  enum part cause = PART_FIRST_IDLE;
  for (enum part part = cause + 1; part < PART_COUNT; part++)
    if (gap_ns[part] > gap_ns[cause]) cause = part;
  int64_t row =
      operation->kind == EVENT_COPY
          ? operation->copy->direction
          : COPY_DIRECTION_COUNT + (catalog->configs.items[operation->kernel->config].function -
                                    catalog->functions.items);
  struct gap_count *count = &tally->rows[row][cause - PART_FIRST_IDLE];
  count->count++;
  count->idle_ns += length_ns;
}

static int compare_gaps(const void *left, const void *right) {
  const struct gap_total *a = left, *b = right;
  return COMPARE(b->idle_ns, a->idle_ns) ?: COMPARE((uintptr_t)a->function, (uintptr_t)b->function) ?: COMPARE(a->direction, b->direction) ?: COMPARE(a->cause, b->cause);
}

bool gap_tally_finish(const struct gap_tally *tally, struct gap_list *gaps) {
  const struct catalog *catalog = tally->catalog;
  for (size_t row = 0; row < COPY_DIRECTION_COUNT + catalog->functions.count; row++)
    for (int cause = 0; cause < CAUSES; cause++) {
      const struct gap_count *count = &tally->rows[row][cause];
      bool is_copy = row < COPY_DIRECTION_COUNT;
      if (count->count &&
          !ARRAY_PUSH(gaps,
                      (struct gap_total){
                          is_copy ? NULL : &catalog->functions.items[row - COPY_DIRECTION_COUNT],
                          is_copy ? row : COPY_OTHER, PART_FIRST_IDLE + cause, count->count,
                          count->idle_ns}))
        return false;
    }
  array_sort(gaps->items, gaps->count, sizeof *gaps->items, compare_gaps);
  gaps->count = MIN(gaps->count, MAX_LISTED);
  return true;
}
