// Light mode counts the launch calls that it skips between windows. Each skipped call is assumed to
// have done the same work as the average call of the next window. If the next window was opened by
// a kernel's first launch, it is not typical, and the previous window is used instead.
#include "analyzer/timeline/capture_windows.h"

#include <stdlib.h>

#define ERROR_IN_DEVIATIONS 2

struct weighed {
  struct traced_window window;
  double stands_for; // how many launch calls of the run it represents, including its own
};

static int by_process(const void *left, const void *right) {
  const struct traced_window *a = left, *b = right;
  return COMPARE(a->process, b->process) ?: COMPARE(a->start_ns, b->start_ns);
}

static int by_start(const void *left, const void *right) {
  const struct traced_window *a = left, *b = right;
  return COMPARE(a->start_ns, b->start_ns) ?: COMPARE(a->process, b->process);
}

// The variances of the two whole-run estimates.
struct variances {
  double launches, kernel_ns;
};

static void share_out(struct weighed *first, struct weighed *end) {
  struct weighed *latest = nullptr;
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

// Estimates the variance of one call's work from the differences between consecutive windows.
// The result is NaN without two windows.
static struct variances spread(const struct weighed *first, const struct weighed *end,
                               bool with_first_launches) {
  const struct weighed *latest = nullptr;
  struct variances sums = {};
  double pairs = 0;
  for (const struct weighed *next = first; next < end; next++) {
    if (!next->window.calls || (next->window.novel && !with_first_launches)) continue;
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

static void weigh(struct weighed *windows, size_t count, struct capture *capture) {
  struct variances variances = {};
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
  capture->launches_error = ERROR_IN_DEVIATIONS * sqrt(variances.launches) / launches;
  capture->kernel_ns_error = ERROR_IN_DEVIATIONS * sqrt(variances.kernel_ns) / kernel_ns;
}

static bool join(const struct weighed *windows, size_t count, struct capture *capture) {
  struct capture_window *last = nullptr;
  double calls = 0, stands_for = 0;
  for (const struct weighed *next = windows; next < windows + count; next++) {
    struct span span = {next->window.start_ns, MAX(next->window.start_ns, next->window.end_ns)};
    if (!last || span.start_ns > last->span.end_ns) {
      int64_t before_ns = last ? capture_time(capture, span.start_ns) : 0;
      if (!ARRAY_PUSH(&capture->windows, (struct capture_window){span, before_ns})) return false;
      calls = stands_for = 0;
    }
    last = &capture->windows.items[capture->windows.count - 1];
    last->span.end_ns = MAX(last->span.end_ns, span.end_ns);
    calls += (double)next->window.calls;
    stands_for += next->stands_for;
    last->weight = calls > 0 && stands_for > calls ? stands_for / calls : 1;
  }
  return true;
}

bool capture_build(const struct tables *tables, struct capture *capture) {
  const struct run *run = tables_row(tables, TABLE_RUN, 0);
  *capture = (struct capture){};
  size_t count = tables->of[TABLE_WINDOWS].count;
  struct weighed *windows = calloc(count + 1, sizeof *windows);
  if (!windows) return false;
  for (size_t id = 0; id < count; id++)
    windows[id].window = *(struct traced_window *)tables_row(tables, TABLE_WINDOWS, (int64_t)id);
  capture->is_estimate = count && has_mode(run, MODE_LIGHT);
  if (capture->is_estimate) weigh(windows, count, capture);
  array_sort(windows, count, sizeof *windows, by_start);
  bool built = join(windows, count, capture);
  free(windows);
  capture->length_ns = capture_time(capture, run->end_ns);
  return built;
}

// Returns the last window that starts by `at_ns`, or else the first. The time is a traced time if
// `is_traced` is set, and otherwise a time of the run.
static const struct capture_window *window_at(const struct capture *capture, int64_t at_ns,
                                              bool is_traced) {
  const struct capture_window *low = capture->windows.items;
  for (size_t left = capture->windows.count, half; (half = left / 2); left -= half)
    if ((is_traced ? low[half].before_ns : low[half].span.start_ns) <= at_ns) low += half;
  return low;
}

int64_t capture_time(const struct capture *capture, int64_t at_ns) {
  if (!capture->windows.count) return at_ns;
  const struct capture_window *window = window_at(capture, at_ns, false);
  return window->before_ns + overlap_ns(0, at_ns, window->span.start_ns, window->span.end_ns);
}

bool capture_holds(const struct capture *capture, struct span span) {
  return capture_time(capture, span.end_ns) - capture_time(capture, span.start_ns) ==
         span.end_ns - span.start_ns;
}

double capture_weight(const struct capture *capture, int64_t traced_ns) {
  return capture->is_estimate ? window_at(capture, traced_ns, true)->weight : 1;
}
