// Without --range the totals come from the table of configurations, and no record is read.
// A launch without valid times has no record, and so is in no range.
#include "analyzer/timeline/selection.h"

#include <stdlib.h>

enum { NAMES_OFFERED = 8 };

struct count {
  const struct timeline *timeline;
  struct launch_totals *totals;
  bool opened;
  const char *names[NAMES_OFFERED];
};

static bool visit(void *context, const struct event *event, struct error *error) {
  struct count *count = context;
  if (event->kind == EVENT_RANGE) {
    count->opened |= event->selected_open;
    if (event->range_name < NAMES_OFFERED)
      count->names[event->range_name] = nvtx_stack_name(event->stack, event->range_name);
  }
  if (event->kind != EVENT_KERNEL || !event->inside) return true;
  int64_t id = event->kernel->config, duration_ns = event->end_ns - event->start_ns;
  struct launch_totals *totals = &count->totals[id];
  if (duration_ns > count->timeline->catalog->configs.items[id].config->total_ns - totals->total_ns)
    return FAIL(error, "damaged: the launches of a configuration do not add up to its totals");
  totals->launches++;
  totals->total_ns += duration_ns;
  return true;
}

static bool refuse(const struct count *count, struct error *error) {
  error_set(error, "no NVTX range is named \"%.200s\"; %s", count->timeline->range,
            count->names[0] ? "the first names are" : "the trace has none");
  for (size_t i = 0; i < NAMES_OFFERED && count->names[i]; i++) {
    struct error so_far = *error;
    error_set(error, "%s%s \"%.80s\"", so_far.text, i ? "," : "", count->names[i]);
  }
  return false;
}

bool selection_count(const struct timeline *timeline, struct launch_totals **totals,
                     struct error *error) {
  const struct catalog *catalog = timeline->catalog;
  if (!(*totals = calloc(catalog->configs.count + 1, sizeof **totals))) return FAIL_MEMORY(error);
  struct count count = {timeline, *totals};
  if (timeline->range)
    return events_scan(timeline, SEE_KERNELS, visit, &count, nullptr, error) &&
           (count.opened || refuse(&count, error));
  for (size_t id = 0; id < catalog->configs.count; id++) {
    const struct config *config = catalog->configs.items[id].config;
    (*totals)[id] =
        (struct launch_totals){config->launches, config->untimed_launches, config->total_ns};
  }
  return true;
}
