// Keeping the causes apart separates a few long waits for a kernel from its many short launch gaps.
#include "analyzer/timeline/gaps.h"

#include <stdlib.h>

enum { CAUSES = PART_COUNT - PART_FIRST_IDLE, MAX_LISTED = 50, MAX_JOINED = 4 * MAX_LISTED };
// A kernel is taken to be from the same library call as a memset if it starts this soon after it,
// or within a tenth of the gap before the memset, since a kernel that was just built loads slowly.
enum { LIBRARY_CALL_NS = 1000000 };

struct gap_count {
  int64_t count, idle_ns;
};

struct gap_tally {
  const struct catalog *catalog;
  // A library often clears a buffer just before its kernel, so a gap that a memset ends waits here.
  struct gap_count *before_set;
  int64_t before_set_ns, set_end_ns;
  // A row for each direction of copy, and then for each function.
  struct gap_count rows[][CAUSES];
};

struct gap_tally *gap_tally_new(const struct catalog *catalog) {
  struct gap_tally *tally = calloc(
      1, sizeof *tally + (COPY_DIRECTION_COUNT + catalog->functions.count) * sizeof *tally->rows);
  if (tally) tally->catalog = catalog;
  return tally;
}

void gap_tally_free(struct gap_tally *tally) { free(tally); }

static struct gap_count *row_of(struct gap_tally *tally, const struct event *operation) {
  const struct catalog *catalog = tally->catalog;
  return tally->rows[operation->kind == EVENT_COPY
                         ? operation->copy->direction
                         : COPY_DIRECTION_COUNT +
                               (catalog->configs.items[operation->kernel->config].function -
                                catalog->functions.items)];
}

void gap_tally_add(struct gap_tally *tally, const struct event *operation,
                   const int64_t gap_ns[PART_COUNT], int64_t most_ns) {
  struct gap_count *row = row_of(tally, operation), *sets = tally->rows[COPY_SET];
  if (tally->before_set && operation->kind == EVENT_KERNEL &&
      operation->start_ns - tally->set_end_ns <= MAX(LIBRARY_CALL_NS, tally->before_set_ns / 10) &&
      tally->catalog->configs.items[operation->kernel->config].function->library) {
    struct gap_count *moved = &row[tally->before_set - sets];
    tally->before_set->count--, tally->before_set->idle_ns -= tally->before_set_ns;
    moved->count++, moved->idle_ns += tally->before_set_ns;
  }
  tally->before_set = NULL;
  enum part cause = PART_FIRST_IDLE;
  int64_t length_ns = 0, longest_ns = 0;
  for (enum part part = PART_FIRST_IDLE; part < PART_COUNT; part++) {
    length_ns += gap_ns[part];
    if (gap_ns[part] > longest_ns) longest_ns = gap_ns[part], cause = part;
  }
  if ((length_ns = MIN(length_ns, most_ns)) <= 0) return;
  struct gap_count *count = &row[cause - PART_FIRST_IDLE];
  count->count++;
  count->idle_ns += length_ns;
  if (row != sets || length_ns < LIBRARY_CALL_NS) return;
  tally->before_set = count;
  tally->before_set_ns = length_ns;
  tally->set_end_ns = operation->end_ns;
}

// A library picks its kernel by shape, so all its kernels for one task are one operation. The gaps
// must be sorted, so that the kernel which ends most of them stands for the others.
static void join_tasks(struct gap_list *gaps) {
  size_t kept = 0;
  for (size_t i = 0; i < gaps->count; i++) {
    const struct gap_total *gap = &gaps->items[i];
    const struct function *function = gap->function;
    struct gap_total *same = gaps->items, *end = same + MIN(kept, MAX_JOINED);
    while (function && function->task && same < end &&
           !(same->function && same->cause == gap->cause && same->function->task &&
             !strcmp(same->function->task, function->task) &&
             !strcmp(same->function->library, function->library)))
      same++;
    if (function && function->task && same < end)
      same->count += gap->count, same->idle_ns += gap->idle_ns, same->functions++;
    else
      gaps->items[kept++] = *gap;
  }
  gaps->count = kept;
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
                          count->idle_ns, !is_copy}))
        return false;
    }
  array_sort(gaps->items, gaps->count, sizeof *gaps->items, compare_gaps);
  join_tasks(gaps);
  array_sort(gaps->items, gaps->count, sizeof *gaps->items, compare_gaps);
  gaps->count = MIN(gaps->count, MAX_LISTED);
  return true;
}
