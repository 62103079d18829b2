// Work is counted once, at its launch's path, and is passed up to the enclosing ranges at the end.
#include "analyzer/timeline/range_totals.h"

#include <stdlib.h>

// Ranges of one name may overlap, so the name counts as open from the first start to the last end.
static bool time_range(struct range_tally *tally, const struct event *event,
                       const int64_t elapsed_ns[PART_COUNT]) {
  if ((size_t)event->range_name == tally->names.count &&
      !ARRAY_PUSH(&tally->names,
                  (struct name_tally){{nvtx_stack_name(event->stack, event->range_name)}}))
    return false;
  struct name_tally *name = &tally->names.items[event->range_name];
  bool opens = event->kind == EVENT_RANGE;
  name->total.count += opens && event->selected_open;
  if (opens ? name->open_count++ : --name->open_count) return true;
  double sign = opens ? -1 : 1;
  name->total.open_ns += sign * (double)(event->start_ns - elapsed_ns[PART_COLLECTOR]);
  name->total.idle_ns += sign * (double)idle_ns(elapsed_ns);
  return true;
}

bool range_tally_add(struct range_tally *tally, const struct event *event,
                     const int64_t elapsed_ns[PART_COUNT]) {
  if (is_range_event(event)) return time_range(tally, event, elapsed_ns);
  if (!is_operation(event) || !event->inside || event->path == NO_RANGES) return true;
  for (int64_t next; (next = (int64_t)tally->paths.count) <= event->path;)
    if (!ARRAY_PUSH(&tally->paths, (struct path_tally){*nvtx_stack_path(event->stack, next)}))
      return false;
  struct range_total *work = &tally->paths.items[event->path].work;
  bool is_kernel = event->kind == EVENT_KERNEL;
  work->launches += is_kernel;
  *(is_kernel ? &work->kernel_ns : &work->copy_ns) += (double)(event->end_ns - event->start_ns);
  return true;
}

static void add_work(struct range_total *sum, const struct range_total *work) {
  sum->launches += work->launches;
  sum->kernel_ns += work->kernel_ns;
  sum->copy_ns += work->copy_ns;
}

static int compare_totals(const void *left, const void *right) {
  const struct range_total *a = left, *b = right;
  return COMPARE(b->kernel_ns + b->copy_ns + b->idle_ns, a->kernel_ns + a->copy_ns + a->idle_ns)
             ?: strcmp(a->name, b->name);
}

bool range_tally_finish(struct range_tally *tally, struct range_list *ranges) {
  for (size_t path = tally->paths.count; path-- > NO_RANGES + 1;) {
    const struct path_tally *child = &tally->paths.items[path];
    add_work(&tally->paths.items[child->path.parent].work, &child->work);
    add_work(&tally->names.items[child->path.name].total, &child->work);
  }
  for (size_t i = 0; i < tally->names.count; i++) {
    const struct range_total *total = &tally->names.items[i].total;
    if ((total->count || total->launches) && !ARRAY_PUSH(ranges, *total)) return false;
  }
  array_sort(ranges->items, ranges->count, sizeof *ranges->items, compare_totals);
  return true;
}

void range_tally_free(struct range_tally *tally) {
  free(tally->names.items);
  free(tally->paths.items);
}
