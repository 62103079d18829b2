// An edit moves the lines after it, so lines are matched by their order within a function. A line
// is named only if its function as a whole grew too, so a wrong match cannot invent a regression.
#include "analyzer/compare/slower_lines.h"

#include <stdlib.h>
#include <string.h>

// A line of one run, from all its callers.
struct entry {
  const char *file, *function;
  const struct host_line *line; // the one with most time
  double ns;
};

struct entries {
  struct entry *items;
  size_t count;
};

static int compare_functions(const struct entry *a, const struct entry *b) {
  return strcmp(a->file, b->file) ?: strcmp(a->function, b->function);
}

static int compare_entries(const void *left, const void *right) {
  const struct entry *a = left, *b = right;
  return compare_functions(a, b) ?: COMPARE(a->line->frame->line, b->line->frame->line) ?: COMPARE(a->line->index, b->line->index);
}

// Times are scaled so that they are parts of the comparison's total.
static struct entries list_lines(const struct comparison *comparison, enum side side) {
  const struct results *results = comparison->sides[side].results;
  size_t all = results->sites.lines.count, count = 0;
  struct entry *items = calloc(all + 1, sizeof *items);
  double scale = comparison->total.ns[side] / own_ns(primary_interval(results));
  for (size_t i = 0; items && i < all; i++) {
    const struct host_line *line = results->sites.lines.items[i];
    double busy_ns = (double)(line->costs.kernel_ns + line->costs.copy_ns) /
                     (double)MAX(results->catalog.gpus.count, 1);
    items[i] = (struct entry){tables_string(results->tables, line->frame->file),
                              tables_string(results->tables, line->frame->function), line,
                              scale * (busy_ns + (double)idle_ns(line->costs.idle_ns))};
  }
  array_sort(items, items ? all : 0, sizeof *items, compare_entries);
  for (size_t i = 0; items && i < all; i++)
    if (count && !compare_functions(&items[count - 1], &items[i]) &&
        items[count - 1].line->frame->line == items[i].line->frame->line)
      items[count - 1].ns += items[i].ns;
    else if (items[i].ns > 0)
      items[count++] = items[i];
  return (struct entries){items, count};
}

static void offer(struct comparison *comparison, const struct entry *base,
                  const struct entry *new) {
  struct line_change change = {{base ? base->line : nullptr, new->line},
                               {base ? base->ns : 0, new->ns}};
  if (!(change.ns[NEW] - change.ns[BASE] > noise_ns(&comparison->total))) return;
  for (size_t i = 0; i < comparison->slower_line_count; i++) {
    struct line_change listed = comparison->slower_lines[i];
    if (change.ns[NEW] - change.ns[BASE] > listed.ns[NEW] - listed.ns[BASE])
      comparison->slower_lines[i] = change, change = listed;
  }
  if (comparison->slower_line_count < MAX_SLOWER_LINES)
    comparison->slower_lines[comparison->slower_line_count++] = change;
}

// How unlike two lines are. It is 0 for lines of the same operator and the same time, and up to 3.
static double distance(const struct entry *base, const struct entry *new) {
  const struct operator_use *a = base->line->main_operator, *b = new->line->main_operator;
  bool same_work = a && b ? !strcmp(a->name, b->name)
                          : !a && !b && !base->line->costs.launches == !new->line->costs.launches;
  return (same_work ? 0 : 2) + fabs(new->ns - base->ns) / (new->ns + base->ns);
}

// Aligns the lines of one function as a text diff does. Leaving a line unmatched costs 1.
static bool match_lines(struct comparison *comparison, struct entries base, struct entries new) {
  enum { MOST_CELLS = 1 << 22 };
  size_t width = new.count + 1;
  if ((base.count + 1) * width > MOST_CELLS) return true;
  double *costs = calloc((base.count + 1) * width, sizeof *costs);
  if (!costs) return false;
  for (size_t b = 0; b <= base.count; b++)
    for (size_t n = 0; n <= new.count; n++)
      costs[b * width + n] =
          !b || !n ? (double)(b + n)
                   : fmin(1 + fmin(costs[(b - 1) * width + n], costs[b * width + n - 1]),
                          costs[(b - 1) * width + n - 1] +
                              distance(&base.items[b - 1], &new.items[n - 1]));
  for (size_t b = base.count, n = new.count; n;) {
    double cost = costs[b * width + n];
    if (cost == 1 + costs[b * width + n - 1] || !b)
      offer(comparison, nullptr, &new.items[--n]);
    else if (cost == 1 + costs[(b - 1) * width + n])
      b--;
    else
      b--, n--, offer(comparison, &base.items[b], &new.items[n]);
  }
  free(costs);
  return true;
}

// Takes the lines of one function from the front of a list, and adds up their time.
static struct entries take_function(struct entries *rest, const struct entry *like,
                                    double *total_ns) {
  struct entries taken = {rest->items};
  for (*total_ns = 0;
       taken.count < rest->count && !compare_functions(&taken.items[taken.count], like);
       taken.count++)
    *total_ns += taken.items[taken.count].ns;
  rest->items += taken.count, rest->count -= taken.count;
  return taken;
}

bool slower_lines_find(struct comparison *comparison) {
  const struct entries all[SIDE_COUNT] = {list_lines(comparison, BASE),
                                          list_lines(comparison, NEW)};
  struct entries base = all[BASE], new = all[NEW];
  bool found = base.items && new.items;
  // If BASE has no lines, then every line of NEW would look new.
  while (found && all[BASE].count && new.count) {
    const struct entry *first = new.items;
    double base_ns, new_ns;
    while (base.count && compare_functions(base.items, first) < 0) base.items++, base.count--;
    struct entries before = take_function(&base, first, &base_ns),
                   after = take_function(&new, first, &new_ns);
    if (new_ns - base_ns > noise_ns(&comparison->total))
      found = match_lines(comparison, before, after);
  }
  free(all[BASE].items);
  free(all[NEW].items);
  return found;
}
