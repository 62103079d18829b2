// The scan ends as soon as the excerpt is complete.
#include "analyzer/timeline/excerpt.h"

#include "analyzer/timeline/events.h"

// A chart that is a thousand points wide cannot show more operations than this.
enum { MAX_OPERATIONS = 5000 };

struct taking {
  const struct results *results;
  struct excerpt *excerpt;
  bool whole;
};

static bool visit(void *context, const struct event *event, struct error *error) {
  struct taking *taking = context;
  const struct results *results = taking->results;
  struct excerpt *excerpt = taking->excerpt;
  if (event->kind > EVENT_COPY || !event->inside || event->end_ns <= excerpt->span.start_ns)
    return true;
  excerpt->is_cut = excerpt->operations.count == MAX_OPERATIONS;
  if (excerpt->is_step && event->start_ns >= excerpt->span.end_ns)
    excerpt->is_cut = false, taking->whole = true;
  if (excerpt->is_cut) excerpt->span.end_ns = event->start_ns, taking->whole = true;
  if (taking->whole) return false;
  if (!excerpt->is_step) {
    if (!excerpt->operations.count) excerpt->span.start_ns = event->start_ns;
    excerpt->span.end_ns = MAX(excerpt->span.end_ns, event->end_ns);
  }
  int64_t id = event->kind == EVENT_KERNEL ? results->kernels.index_of_config[event->kernel->config]
                                           : UNKNOWN;
  return (event->kind == EVENT_KERNEL && id == UNKNOWN) ||
         ARRAY_PUSH(
             &excerpt->operations,
             (struct excerpt_operation){event->start_ns, event->end_ns, event->stream,
                                        id == UNKNOWN ? nullptr : &results->kernels.items[id]}) ||
         FAIL_MEMORY(error);
}

bool excerpt_take(struct reader *reader, const struct results *results, struct excerpt *excerpt,
                  struct error *error) {
  *excerpt = (struct excerpt){results->time.phases[0].usual_step, results->plan.phase_count > 0};
  struct taking taking = {results, excerpt};
  const struct timeline timeline = timeline_of(reader, results);
  return events_scan(&timeline, SEE_KERNELS | SEE_COPIES, visit, &taking, nullptr, error) ||
         taking.whole;
}
