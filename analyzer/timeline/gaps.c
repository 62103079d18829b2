// Keeping the causes apart separates a few long waits for a kernel from its many short launch gaps.
#include "analyzer/timeline/gaps.h"

#include <stdlib.h>

enum { CAUSES = PART_COUNT - PART_FIRST_IDLE, MAX_LISTED = 50, MAX_JOINED = 4 * MAX_LISTED };
// A kernel is taken to be from the same library call as a memset if it starts this soon after it,
// or within a tenth of the gap before the memset, since a kernel that was just built loads slowly.
enum { LIBRARY_CALL_NS = 1000000 };

// Gaps of one operation and cause are kept apart for this many lines. Further ones get no line.
enum { MAX_LINES = 16 };

struct gap_count {
  int64_t count, idle_ns;
  const struct host_line *line;
  struct gap_count *next; // of the same operation and cause; the first of the list has no line
};

struct gap_tally {
  const struct catalog *catalog;
  // A library often clears a buffer just before its kernel, so a gap that a memset ends waits here.
  struct gap_count *before_set;
  enum part before_set_cause;
  int64_t before_set_ns, set_end_ns;
  // A row for each direction of copy, and then for each function.
  struct gap_count rows[][CAUSES];
};

static size_t row_count(const struct catalog *catalog) {
  return COPY_DIRECTION_COUNT + catalog->functions.count;
}

struct gap_tally *gap_tally_new(const struct catalog *catalog) {
  struct gap_tally *tally = calloc(1, sizeof *tally + row_count(catalog) * sizeof *tally->rows);
  if (tally) tally->catalog = catalog;
  return tally;
}

void gap_tally_free(struct gap_tally *tally) {
  for (size_t row = 0; tally && row < row_count(tally->catalog); row++)
    for (int cause = 0; cause < CAUSES; cause++)
      for (struct gap_count *count = tally->rows[row][cause].next, *next; count; count = next)
        next = count->next, free(count);
  free(tally);
}

static struct gap_count *row_of(struct gap_tally *tally, const struct event *operation) {
  const struct catalog *catalog = tally->catalog;
  return tally->rows[operation->kind == EVENT_COPY
                         ? operation->copy->direction
                         : COPY_DIRECTION_COUNT +
                               (catalog->configs.items[operation->kernel->config].function -
                                catalog->functions.items)];
}

static struct gap_count *add_gap(struct gap_count *row, enum part cause,
                                 const struct host_line *line, int64_t length_ns) {
  struct gap_count *first = &row[cause - PART_FIRST_IDLE], *count = first;
  for (int lines = 0; count->line != line && lines < MAX_LINES; lines++, count = count->next) {
    if (count->next) continue;
    if (!(count->next = calloc(1, sizeof *count))) {
      error_note_oom();
      break;
    }
    count->next->line = line;
  }
  if (count->line != line) count = first;
  count->count++, count->idle_ns += length_ns;
  return count;
}

void gap_tally_add(struct gap_tally *tally, const struct event *operation,
                   const struct host_line *line, const int64_t gap_ns[PART_COUNT],
                   int64_t most_ns) {
  struct gap_count *row = row_of(tally, operation);
  if (tally->before_set && operation->kind == EVENT_KERNEL &&
      operation->start_ns - tally->set_end_ns <= MAX(LIBRARY_CALL_NS, tally->before_set_ns / 10) &&
      tally->catalog->configs.items[operation->kernel->config].function->library) {
    tally->before_set->count--, tally->before_set->idle_ns -= tally->before_set_ns;
    add_gap(row, tally->before_set_cause, tally->before_set->line, tally->before_set_ns);
  }
  tally->before_set = nullptr;
  enum part cause = PART_FIRST_IDLE;
  int64_t length_ns = 0, longest_ns = 0;
  for (enum part part = PART_FIRST_IDLE; part < PART_COUNT; part++) {
    length_ns += gap_ns[part];
    if (gap_ns[part] > longest_ns) longest_ns = gap_ns[part], cause = part;
  }
  if ((length_ns = MIN(length_ns, most_ns)) <= 0) return;
  struct gap_count *count = add_gap(row, cause, line, length_ns);
  if (row != tally->rows[COPY_SET] || length_ns < LIBRARY_CALL_NS) return;
  tally->before_set = count;
  tally->before_set_cause = cause;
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
           !(same->function && same->cause == gap->cause && same->line == gap->line &&
             same->function->task && !strcmp(same->function->task, function->task) &&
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
  return COMPARE(b->idle_ns, a->idle_ns) ?: COMPARE((uintptr_t)a->function, (uintptr_t)b->function) ?: COMPARE(a->direction, b->direction) ?: COMPARE(a->cause, b->cause) ?: COMPARE((uintptr_t)a->line, (uintptr_t)b->line);
}

bool gap_tally_finish(const struct gap_tally *tally, struct gap_list *gaps) {
  const struct catalog *catalog = tally->catalog;
  for (size_t row = 0; row < row_count(catalog); row++)
    for (int cause = 0; cause < CAUSES; cause++)
      for (const struct gap_count *count = &tally->rows[row][cause]; count; count = count->next) {
        bool is_copy = row < COPY_DIRECTION_COUNT;
        if (count->count &&
            !ARRAY_PUSH(
                gaps, (struct gap_total){
                          is_copy ? nullptr : &catalog->functions.items[row - COPY_DIRECTION_COUNT],
                          is_copy ? row : COPY_OTHER, PART_FIRST_IDLE + cause, count->count,
                          count->idle_ns, !is_copy, count->line}))
          return false;
      }
  array_sort(gaps->items, gaps->count, sizeof *gaps->items, compare_gaps);
  join_tasks(gaps);
  array_sort(gaps->items, gaps->count, sizeof *gaps->items, compare_gaps);
  gaps->count = MIN(gaps->count, MAX_LISTED);
  return true;
}
