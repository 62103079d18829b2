// Launches without valid times have no record, and so are in no range.
#include "analyzer/timeline/selection.h"

#include <string.h>

enum { NAMES_OFFERED = 8 };

struct count {
  struct results *results;
  bool opened;
  const char *names[NAMES_OFFERED];
};

static bool visit(void *context, const struct event *event, struct ranges *ranges,
                  struct error *error) {
  struct count *count = context;
  count->opened |= ranges_chosen_open(ranges);
  if (event->kind == EVENT_RANGE && event->range_name < NAMES_OFFERED)
    count->names[event->range_name] = ranges_name(ranges, event->range_name);
  if (event->kind != EVENT_KERNEL || !event->inside) return true;
  struct config *inside = &count->results->configs[event->kernel->config],
                *outside = inside + count->results->tables->of[TABLE_CONFIGS].count;
  int64_t duration_ns = event->end_ns - event->start_ns;
  if (duration_ns > outside->total_ns)
    return FAIL(error, "damaged: the launches of a configuration do not add up to its totals");
  inside->launches++, outside->launches--;
  inside->total_ns += duration_ns, outside->total_ns -= duration_ns;
  return true;
}

static bool refuse(const struct count *count, struct error *error) {
  error_set(error, "no NVTX range is named \"%.200s\"; %s", count->results->range,
            count->names[0] ? "the first names are" : "the trace has none");
  for (size_t i = 0; i < NAMES_OFFERED && count->names[i]; i++) {
    struct error so_far = *error;
    error_set(error, "%s%s \"%.80s\"", so_far.text, i ? "," : "", count->names[i]);
  }
  return false;
}

bool restrict_totals(struct reader *reader, struct results *results, struct error *error) {
  size_t configs = results->kernels.count;
  if (!ARRAY_RESERVE(&results->kernels, 2 * configs)) return FAIL_MEMORY(error);
  for (size_t id = 0; id < configs; id++) {
    struct config *inside = &results->configs[id], *outside = inside + configs;
    *outside = *inside;
    inside->launches = inside->untimed_launches = inside->total_ns = 0;
    results->kernels.items[results->kernels.count++] =
        (struct kernel){outside, results->kernels.items[id].function};
  }
  struct count count = {results};
  return timeline_scan(reader, results, SEE_KERNELS, visit, &count, error) &&
         (count.opened || refuse(&count, error));
}
