// A step runs from one launch of some function to its next. Each candidate function cuts the run
// into steps, and the one whose steps are most alike is taken.
#include "analyzer/timeline/phases.h"

#include "schema/base/hash.h"

#include <math.h>
#include <stdlib.h>

#define MOST_OF_THE_TIME (2 / 3.0)
#define LIKE_LAUNCHES 0.10
#define SLOW_STEP 1.5
#define EQUALLY_REGULAR 0.02
enum { FEWEST_STEPS = 5, SETTLED_STEPS = 3 };
// Where no function comes just once a step, every second, third or fourth launch is tried too.
enum { MAX_ANCHORS = 16, MAX_PERIOD = 4, MAX_MARKS = 1024 };

// Running totals at the start of a step.
struct mark {
  int64_t at_ns, own_ns, launches;
  uint64_t signature; // a sum of hashes of the configurations
  double kernel_ns;
  double regular_ns,
      identical_ns; // in steps with about the launches of the one before, and the same
};

struct cutting {
  int64_t seen, steps, stride; // each `stride` steps leave a mark
  int64_t step_launches;
  uint64_t step_signature;
  struct mark latest, marks[MAX_MARKS];
  size_t count;
};

struct usage {
  int64_t launches, function;
  double total_ns;
};

struct search {
  const struct catalog *catalog;
  const struct launch_totals *totals;
  int64_t device, stream, seen_ns, busy_until_ns, paused_ns, paused_until_ns;
  int64_t *anchors; // of each function, or UNKNOWN
  struct mark now;
  int64_t correlations[MAX_ANCHORS]; // of each anchor's latest launch
  struct cutting cuttings[MAX_ANCHORS][MAX_PERIOD];
};

static bool alike(double launches, double usual) {
  return fabs(launches - usual) <= LIKE_LAUNCHES * usual;
}

static void cut(struct cutting *cutting, struct mark now) {
  int64_t launches = now.launches - cutting->latest.launches;
  uint64_t signature = now.signature - cutting->latest.signature;
  double kernel_ns = now.kernel_ns - cutting->latest.kernel_ns;
  now.regular_ns = cutting->latest.regular_ns +
                   kernel_ns * alike((double)launches, (double)cutting->step_launches);
  now.identical_ns =
      cutting->latest.identical_ns + kernel_ns * (signature == cutting->step_signature);
  cutting->step_signature = signature;
  cutting->step_launches = launches;
  cutting->latest = now;
  if (cutting->steps++ & (cutting->stride - 1)) return;
  if (cutting->count == MAX_MARKS) {
    for (size_t i = 0; i < MAX_MARKS / 2; i++) cutting->marks[i] = cutting->marks[2 * i];
    cutting->count /= 2;
    cutting->stride *= 2;
  }
  cutting->marks[cutting->count++] = now;
}

static bool visit(void *context, const struct event *event, struct error *error) {
  (void)error;
  struct search *search = context;
  // A pause costs only the time in which the GPU has nothing queued to do.
  search->paused_ns +=
      overlap_ns(search->seen_ns, event->start_ns, search->busy_until_ns, search->paused_until_ns);
  search->seen_ns = event->start_ns;
  if (event->kind == EVENT_PAUSE)
    search->paused_until_ns = MAX(search->paused_until_ns, event->end_ns);
  if (event->kind <= EVENT_COPY && event->device == search->device)
    search->busy_until_ns = MAX(search->busy_until_ns, event->end_ns);
  if (event->kind > EVENT_COPY || !event->inside || event->device != search->device) return true;
  // A copy in the kernels' own stream marks where a step ends, as a kernel would.
  if (event->kind == EVENT_COPY) {
    search->now.signature += event->stream == search->stream;
    return true;
  }
  search->stream = event->stream;

  int64_t anchor = search->anchors[search->catalog->configs.items[event->kernel->config].function -
                                   search->catalog->functions.items];
  search->now.at_ns = event->start_ns;
  search->now.own_ns = event->start_ns - search->paused_ns;
  // A launch of a graph is never cut in two.
  int64_t correlation = event->kernel->correlation;
  bool cuts = anchor != UNKNOWN && (!correlation || correlation != search->correlations[anchor]);
  if (cuts) search->correlations[anchor] = correlation;
  for (int period = 1; cuts && period <= MAX_PERIOD; period++) {
    struct cutting *cutting = &search->cuttings[anchor][period - 1];
    if (!cutting->seen) cut(cutting, search->now);
    if (++cutting->seen == period) cutting->seen = 0;
  }
  search->now.signature += hash_step(0, (uint64_t)event->kernel->config + 1);
  search->now.launches++;
  search->now.kernel_ns += (double)(event->end_ns - event->start_ns);
  return true;
}

static int64_t busiest_device(const struct catalog *catalog, const struct launch_totals *totals) {
  double totals_ns[MAX_TRACE_DEVICES] = {0};
  int64_t busiest = 0;
  for (size_t id = 0; id < catalog->configs.count; id++) {
    const struct config *config = catalog->configs.items[id].config;
    if (catalog->configs.items[id].function->communicates) continue;
    if ((totals_ns[config->device] += (double)totals[id].total_ns) > totals_ns[busiest])
      busiest = config->device;
  }
  return busiest;
}

static int compare_usage(const void *left, const void *right) {
  const struct usage *a = left, *b = right;
  return COMPARE(b->launches, a->launches) ?: COMPARE(b->total_ns, a->total_ns) ?: COMPARE(a->function, b->function);
}

// Most of the time must be in functions that come at least as often as an anchor. Of those that
// come equally often, one will do. `sorted` is room for one entry a function.
static void choose_anchors(struct search *search, struct usage *sorted) {
  const struct catalog *catalog = search->catalog;
  double total_ns = 0, more_often_ns = 0;
  for (size_t id = 0; id < catalog->configs.count; id++) {
    const struct catalog_config *kernel = &catalog->configs.items[id];
    struct usage *usage = &sorted[kernel->function - catalog->functions.items];
    if (kernel->config->device != search->device) continue;
    usage->launches += search->totals[id].launches;
    usage->total_ns += (double)search->totals[id].total_ns;
    total_ns += (double)search->totals[id].total_ns;
  }
  for (size_t i = 0; i < catalog->functions.count; i++)
    sorted[i].function = (int64_t)i, search->anchors[i] = UNKNOWN;
  array_sort(sorted, catalog->functions.count, sizeof *sorted, compare_usage);
  int64_t anchors = 0, launches = INT64_MAX;
  for (size_t i = 0; i < catalog->functions.count && anchors < MAX_ANCHORS; i++) {
    more_often_ns += sorted[i].total_ns;
    if (more_often_ns < MOST_OF_THE_TIME * total_ns || sorted[i].launches == launches) continue;
    launches = sorted[i].launches;
    for (int period = 0; period < MAX_PERIOD; period++)
      search->cuttings[anchors][period].stride = 1;
    search->anchors[sorted[i].function] = anchors++;
  }
}

// Marks each stretch between two marks that has the usual launches, and is not slow.
static void find_usual(const struct cutting *cutting, bool usual[MAX_MARKS]) {
  const struct mark *marks = cutting->marks;
  int64_t launches[MAX_MARKS], lengths_ns[MAX_MARKS];
  size_t count = cutting->count - 1;
  for (size_t i = 0; i < count; i++) {
    launches[i] = marks[i + 1].launches - marks[i].launches;
    lengths_ns[i] = marks[i + 1].own_ns - marks[i].own_ns;
  }
  array_sort(launches, count, sizeof *launches, compare_integers);
  array_sort(lengths_ns, count, sizeof *lengths_ns, compare_integers);
  // Steps of any length that comes often are usual, as when the host works after every tenth.
  int64_t usual_launches = launches[count / 2], longest_ns = lengths_ns[(count - 1) * 3 / 4];
  for (size_t i = 0; i < count; i++)
    usual[i] = alike((double)(marks[i + 1].launches - marks[i].launches), (double)usual_launches) &&
               (double)(marks[i + 1].own_ns - marks[i].own_ns) <= SLOW_STEP * (double)longest_ns;
}

static double step_ns(const struct cutting *cutting, size_t first, size_t last) {
  return (double)(cutting->marks[last].own_ns - cutting->marks[first].own_ns) /
         (double)((int64_t)(last - first) * cutting->stride);
}

static int compare_doubles(const void *a, const void *b) {
  return COMPARE(*(const double *)a, *(const double *)b);
}

static double median(double *values, size_t count) {
  array_sort(values, count, sizeof *values, compare_doubles);
  return (values[(count - 1) / 2] + values[count / 2]) / 2;
}

// Slow spells last for many steps, so whole stretches are compared. One that stands out counts only
// for as much as it moves the mean.
static double spread_of(const struct cutting *cutting, size_t first, size_t last) {
  enum { STRETCHES = 8 };
  const double as_standard_deviation = 1.48;
  size_t count = MIN(last - first, STRETCHES);
  double paces[STRETCHES];
  for (size_t i = 0; i < count; i++)
    paces[i] = step_ns(cutting, first + (last - first) * i / count,
                       first + (last - first) * (i + 1) / count) /
               fmax(step_ns(cutting, first, last), 1);
  double usual = median(paces, count);
  for (size_t i = 0; i < count; i++) paces[i] = fabs(paces[i] - usual);
  return as_standard_deviation * median(paces, count) + fabs(usual - 1);
}

// The step whose length, with any pause of the collector, is nearest the mean.
static struct span usual_step(const struct cutting *cutting, size_t first, size_t last) {
  double mean_ns = step_ns(cutting, first, last), nearest_ns = INFINITY;
  struct span usual = {0};
  for (const struct mark *mark = &cutting->marks[first]; mark < &cutting->marks[last]; mark++) {
    int64_t length_ns = (mark[1].at_ns - mark->at_ns) / cutting->stride;
    if (fabs((double)length_ns - mean_ns) >= nearest_ns) continue;
    nearest_ns = fabs((double)length_ns - mean_ns);
    usual = (struct span){mark->at_ns, mark->at_ns + length_ns};
  }
  return usual;
}

// Returns how alike its steps are, from 0 to 2, or 0 if it is no steady state.
static double trim(const struct cutting *cutting, double total_ns, struct steady_state *steady) {
  if (cutting->count <= FEWEST_STEPS) return 0;
  bool usual[MAX_MARKS];
  find_usual(cutting, usual);
  size_t first = SIZE_MAX, last = 0;
  for (size_t i = 0, run = 0; i + 1 < cutting->count; i++) {
    run = usual[i] ? run + 1 : 0;
    if (run >= SETTLED_STEPS) first = MIN(first, i + 1 - run), last = i + 1;
  }
  if (!last) return 0;
  const struct mark *from = &cutting->marks[first], *to = &cutting->marks[last];
  int64_t steps = (int64_t)(last - first) * cutting->stride;
  *steady = (struct steady_state){steps,
                                  from->at_ns,
                                  to->at_ns,
                                  0,
                                  (double)(to->launches - from->launches) / (double)steps,
                                  spread_of(cutting, first, last),
                                  usual_step(cutting, first, last)};
  if (steps < FEWEST_STEPS || to->at_ns == from->at_ns ||
      to->kernel_ns - from->kernel_ns <= MOST_OF_THE_TIME * total_ns)
    return 0;
  from++; // The first step has none to be like.
  double kernel_ns = to->kernel_ns - from->kernel_ns,
         regular = (to->regular_ns - from->regular_ns) / kernel_ns;
  return regular >= MOST_OF_THE_TIME ? regular + (to->identical_ns - from->identical_ns) / kernel_ns
                                     : 0;
}

static struct steady_state best_of(const struct search *search) {
  enum { COUNT = MAX_ANCHORS * MAX_PERIOD };
  struct steady_state found[COUNT], best = {0};
  double regular[COUNT], most = 0;
  for (int i = 0; i < COUNT; i++) {
    regular[i] =
        trim(&search->cuttings[i / MAX_PERIOD][i % MAX_PERIOD], search->now.kernel_ns, &found[i]);
    most = fmax(most, regular[i]);
  }
  for (int i = 0; i < COUNT; i++)
    if (regular[i] >= fmax(most - EQUALLY_REGULAR, MOST_OF_THE_TIME) && found[i].steps > best.steps)
      best = found[i];
  return best;
}

bool steady_find(const struct timeline *timeline, const struct launch_totals *totals,
                 struct steady_state *steady, struct error *error) {
  const struct catalog *catalog = timeline->catalog;
  struct search *search = calloc(1, sizeof *search);
  struct usage *functions = calloc(catalog->functions.count + 1, sizeof *functions);
  int64_t *anchors = calloc(catalog->functions.count + 1, sizeof *anchors);
  bool done = (search && functions && anchors) || FAIL_MEMORY(error);
  if (done) {
    search->catalog = catalog;
    search->totals = totals;
    search->device = busiest_device(catalog, totals);
    search->anchors = anchors;
    choose_anchors(search, functions);
    done = events_scan(timeline, SEE_KERNELS | SEE_COPIES, visit, search, NULL, error);
    *steady = best_of(search);
    // What repeats within one of PyTorch's own steps is a layer of the model.
    int64_t marked = timeline->range ? 0 : count_strings(catalog->tables, is_step_range);
    if (marked && steady->steps > marked) *steady = (struct steady_state){0};
    steady->device = search->device;
  }
  free(anchors);
  free(functions);
  free(search);
  return done;
}
