// Light mode counts the launch calls that it skips. Each is taken to have done what the calls of
// the next window did on average; or of the one before, if the next launched something new.
#include "analyzer/timeline/capture_windows.h"

#include <stdlib.h>

#define ERROR_IN_DEVIATIONS 2

struct weighed {
  struct traced_window window;
  double stands_for; // calls, its own among them
};

static int by_process(const void *left, const void *right) {
  const struct traced_window *a = left, *b = right;
  return COMPARE(a->process, b->process) ?: COMPARE(a->start_ns, b->start_ns);
}

static int by_start(const void *left, const void *right) {
  const struct traced_window *a = left, *b = right;
  return COMPARE(a->start_ns, b->start_ns) ?: COMPARE(a->process, b->process);
}

// What the estimates may be off by, squared.
struct variances {
  double launches, kernel_ns;
};

static void share_out(struct weighed *first, struct weighed *end) {
  struct weighed *latest = NULL;
  double waiting = 0;
  for (struct weighed *next = first; next < end; next++) {
    if (next->window.calls) {
      next->stands_for = (double)next->window.calls;
      (latest && next->window.novel ? latest : next)->stands_for += waiting;
      waiting = 0;
      latest = next;
    }
    waiting += (double)next->window.skipped_calls;
  }
  if (latest) latest->stands_for += waiting;
}

static double difference(int64_t a, const struct weighed *of_a, int64_t b,
                         const struct weighed *of_b) {
  return (double)a / (double)of_a->window.calls - (double)b / (double)of_b->window.calls;
}

// How much one call's work differs from one window to the next, halved. NaN without two windows.
static struct variances spread(const struct weighed *first, const struct weighed *end,
                               bool with_novel) {
  const struct weighed *latest = NULL;
  struct variances sums = {0};
  double pairs = 0;
  for (const struct weighed *next = first; next < end; next++) {
    if (!next->window.calls || (next->window.novel && !with_novel)) continue;
    if (latest) {
      sums.launches +=
          pow(difference(next->window.launches, next, latest->window.launches, latest), 2);
      sums.kernel_ns +=
          pow(difference(next->window.kernel_ns, next, latest->window.kernel_ns, latest), 2);
      pairs++;
    }
    latest = next;
  }
  return (struct variances){sums.launches / (2 * pairs), sums.kernel_ns / (2 * pairs)};
}

static void weigh_process(struct weighed *first, struct weighed *end, struct variances *total) {
  share_out(first, end);
  struct variances each = spread(first, end, false);
  if (isnan(each.kernel_ns)) each = spread(first, end, true);
  double squares = 0;
  for (const struct weighed *next = first; next < end; next++)
    squares += pow(next->stands_for - (double)next->window.calls, 2);
  if (squares == 0) return;
  total->launches += squares * each.launches;
  total->kernel_ns += squares * each.kernel_ns;
}

static void weigh(struct weighed *windows, size_t count, struct traced *traced) {
  struct variances variances = {0};
  double launches = 0, kernel_ns = 0;
  array_sort(windows, count, sizeof *windows, by_process);
  for (size_t first = 0, end; first < count; first = end) {
    for (end = first; end < count && windows[end].window.process == windows[first].window.process;)
      end++;
    weigh_process(windows + first, windows + end, &variances);
  }
  for (const struct weighed *next = windows; next < windows + count; next++) {
    double weight = next->stands_for / fmax((double)next->window.calls, 1);
    launches += weight * (double)next->window.launches;
    kernel_ns += weight * (double)next->window.kernel_ns;
  }
  traced->launches_error = ERROR_IN_DEVIATIONS * sqrt(variances.launches) / launches;
  traced->kernel_ns_error = ERROR_IN_DEVIATIONS * sqrt(variances.kernel_ns) / kernel_ns;
}

static bool join(const struct weighed *windows, size_t count, struct traced *traced) {
  struct traced_stretch *last = NULL;
  double calls = 0, stands_for = 0;
  for (const struct weighed *next = windows; next < windows + count; next++) {
    struct span span = {next->window.start_ns, MAX(next->window.start_ns, next->window.end_ns)};
    if (!last || span.start_ns > last->span.end_ns) {
      int64_t before_ns = last ? traced_time(traced, span.start_ns) : 0;
      if (!ARRAY_PUSH(&traced->stretches, (struct traced_stretch){span, before_ns})) return false;
      calls = stands_for = 0;
    }
    last = &traced->stretches.items[traced->stretches.count - 1];
    last->span.end_ns = MAX(last->span.end_ns, span.end_ns);
    calls += (double)next->window.calls;
    stands_for += next->stands_for;
    last->weight = calls > 0 && stands_for > calls ? stands_for / calls : 1;
  }
  return true;
}

bool traced_build(struct results *results) {
  struct traced *traced = &results->traced;
  size_t count = results->tables->of[TABLE_WINDOWS].count;
  struct weighed *windows = calloc(count + 1, sizeof *windows);
  if (!windows) return false;
  for (size_t id = 0; id < count; id++)
    windows[id].window =
        *(struct traced_window *)tables_row(results->tables, TABLE_WINDOWS, (int64_t)id);
  traced->is_estimate = count && has_mode(results->run, MODE_LIGHT);
  if (traced->is_estimate) weigh(windows, count, traced);
  array_sort(windows, count, sizeof *windows, by_start);
  bool built = join(windows, count, traced);
  free(windows);
  traced->length_ns = traced_time(traced, results->run->end_ns);
  return built;
}

void traced_conclude(struct results *results) {
  const struct traced *traced = &results->traced;
  results->span_ns = results->summed[WINDOW_GPU].span_ns;
  if (!traced->is_estimate) return;
  int64_t rests_ns =
      results->run->end_ns - traced->stretches.items->span.start_ns - traced->length_ns;
  results->span_ns += MAX(rests_ns, 0) * (int64_t)results->devices.count;
  if (traced->kernel_ns)
    results->busy_ns = llround(
        fmin((double)results->busy_ns * (double)results->kernel_ns / (double)traced->kernel_ns,
             (double)results->span_ns));
}

// The last stretch that starts by then, on the run's clock or the traced one; else the first.
static const struct traced_stretch *stretch_at(const struct traced *traced, int64_t at_ns,
                                               bool is_traced) {
  const struct traced_stretch *low = traced->stretches.items;
  for (size_t left = traced->stretches.count, half; (half = left / 2); left -= half)
    if ((is_traced ? low[half].before_ns : low[half].span.start_ns) <= at_ns) low += half;
  return low;
}

int64_t traced_time(const struct traced *traced, int64_t at_ns) {
  if (!traced->stretches.count) return at_ns;
  const struct traced_stretch *stretch = stretch_at(traced, at_ns, false);
  return stretch->before_ns + overlap_ns(0, at_ns, stretch->span.start_ns, stretch->span.end_ns);
}

bool traced_holds(const struct traced *traced, struct span span) {
  return traced_time(traced, span.end_ns) - traced_time(traced, span.start_ns) ==
         span.end_ns - span.start_ns;
}

double traced_weight(const struct traced *traced, int64_t traced_ns) {
  return traced->is_estimate ? stretch_at(traced, traced_ns, true)->weight : 1;
}
