// Decides what the unknowns of the unmixing are: a band of launches, or one phase of a long one.
// A burst can see a long kernel's start and miss its tail, so its phases are measured one by one
// and count equally, however often each was seen.
#include "analyzer/counters/attribute.h"

#include "analyzer/counters/unmix.h"
#include "analyzer/kernels/duration_clusters.h"
#include "analyzer/kernels/thresholds.h"
#include "schema/base/hashmap.h"

#include <math.h>
#include <stdlib.h>

// Each phase then lasts at least one sample of the coarsest kind.
#define PHASED_FROM_NS 4000000
enum { PHASES = 8 };
// Bands too small to get a source of their own share the last of these.
enum { HOST_COPIES, DEVICE_COPIES, OTHER_KERNELS, FIRST_BAND_SOURCE };

struct seen_band {
  struct band *band;
  double total_ns;
  size_t order, first_source, phases;
};

struct plan {
  ARRAY(struct seen_band) bands;
  struct hashmap index; // from a band's address to its place in `bands`
  size_t source_count;
};

static struct band *band_of(const struct operation *operation, struct kernel *kernels) {
  struct kernel *kernel = &kernels[operation->source];
  return &kernel->bands[durations_band(kernel, operation->end_ns - operation->start_ns)];
}

static int64_t place_of(const struct plan *plan, const struct band *band) {
  uintptr_t key = (uintptr_t)band;
  return hashmap_find(&plan->index, &key, sizeof key);
}

static bool remember(struct plan *plan, size_t place) {
  uintptr_t key = (uintptr_t)plan->bands.items[place].band;
  return hashmap_add(&plan->index, &key, sizeof key, (int64_t)place);
}

static int compare_weights(const void *left, const void *right) {
  const struct seen_band *a = left, *b = right;
  return COMPARE(b->total_ns, a->total_ns) ?: COMPARE(a->order, b->order);
}

static bool make_plan(struct plan *plan, const struct sampled *sampled, struct kernel *kernels) {
  for (size_t i = 0; i < sampled->operations.count; i++) {
    const struct operation *operation = &sampled->operations.items[i];
    if (operation->source < 0) continue;
    struct band *band = band_of(operation, kernels);
    if (place_of(plan, band) != UNKNOWN) continue;
    struct seen_band seen = {band,
                             band->time_share * (double)kernels[operation->source].config->total_ns,
                             i, 0, band->median_ns >= PHASED_FROM_NS ? PHASES : 1};
    if (!ARRAY_PUSH(&plan->bands, seen) || !remember(plan, plan->bands.count - 1)) return false;
  }
  array_sort(plan->bands.items, plan->bands.count, sizeof(struct seen_band), compare_weights);
  hashmap_clear(&plan->index);
  plan->source_count = FIRST_BAND_SOURCE;
  size_t kept = 0;
  for (; kept < plan->bands.count && plan->source_count + PHASES <= MAX_SOURCES; kept++) {
    plan->bands.items[kept].first_source = plan->source_count;
    plan->source_count += plan->bands.items[kept].phases;
    if (!remember(plan, kept)) return false;
  }
  plan->bands.count = kept;
  return true;
}

static int compare_operations(const void *left, const void *right) {
  const struct operation *a = left, *b = right;
  return COMPARE(a->start_ns, b->start_ns) ?: COMPARE(a->source, b->source);
}

static bool assign_sources(const struct plan *plan, struct sampled *sampled,
                           struct kernel *kernels) {
  size_t count = sampled->operations.count;
  for (size_t i = 0; i < count; i++) {
    struct operation whole = sampled->operations.items[i];
    sampled->operations.items[i].pace = 1;
    int64_t place = whole.source < 0 ? UNKNOWN : place_of(plan, band_of(&whole, kernels));
    if (place == UNKNOWN) {
      sampled->operations.items[i].source = whole.source == SOURCE_HOST_COPY     ? HOST_COPIES
                                            : whole.source == SOURCE_DEVICE_COPY ? DEVICE_COPIES
                                                                                 : OTHER_KERNELS;
      continue;
    }
    const struct seen_band *seen = &plan->bands.items[place];
    int64_t phases = (int64_t)seen->phases, length_ns = whole.end_ns - whole.start_ns;
    // In a crowd, a launch that takes longer has not done more: it has been held up.
    double pace = is_crowded(&kernels[whole.source]) && length_ns
                      ? (double)MAX(seen->band->median_ns, 1) / (double)length_ns
                      : 1;
    for (int64_t phase = 0; phase < phases; phase++) {
      struct operation piece = {whole.start_ns + length_ns * phase / phases,
                                whole.start_ns + length_ns * (phase + 1) / phases,
                                (int64_t)seen->first_source + phase, .pace = pace,
                                .crowded = is_crowded(&kernels[whole.source])};
      if (!phase)
        sampled->operations.items[i] = piece;
      else if (!ARRAY_PUSH(&sampled->operations, piece))
        return false;
    }
  }
  if (sampled->operations.count > count)
    array_sort(sampled->operations.items, sampled->operations.count, sizeof(struct operation),
               compare_operations);
  return true;
}

// Each phase weighs as much of it as was seen, up to once over.
static void combine_phases(const struct seen_band *seen, const struct rates *phases) {
  struct rates sum = {.lone_occupancy = seen->phases == 1 ? phases->lone_occupancy : NAN};
  double phase_ns = fmax((double)seen->band->median_ns / (double)seen->phases, 1), weights = 0;
  for (const struct rates *phase = phases; phase < phases + seen->phases; phase++) {
    double weight = fmin(phase->seen_ns / phase_ns, 1);
    if (weight == 0) continue;
    for (enum counter counter = 0; counter < COUNTER_COUNT; counter++) {
      sum.own[counter] += weight * phase->own[counter];
      sum.device[counter] += weight * phase->device[counter];
    }
    sum.uncertainty += pow(weight * phase->uncertainty, 2);
    sum.presence += weight * phase->presence;
    sum.seen_ns += phase->seen_ns;
    weights += weight;
  }
  if (weights == 0) return;
  for (enum counter counter = 0; counter < COUNTER_COUNT; counter++) {
    sum.own[counter] /= weights;
    sum.device[counter] /= weights;
  }
  sum.uncertainty = sqrt(sum.uncertainty) / weights;
  sum.presence /= weights;
  sum.phases_seen = weights / (double)seen->phases;
  seen->band->rates = sum;
}

bool attribute_samples(struct sampled *sampled, struct kernel *kernels) {
  if (!sampled->samples.count) return true;
  struct plan plan = {0};
  struct rates *rates = NULL;
  bool done = make_plan(&plan, sampled, kernels) && assign_sources(&plan, sampled, kernels) &&
              (rates = calloc(plan.source_count, sizeof *rates)) &&
              unmix(sampled, rates, plan.source_count);
  for (size_t i = 0; done && i < plan.bands.count; i++)
    combine_phases(&plan.bands.items[i], rates + plan.bands.items[i].first_source);
  free(rates);
  free(plan.bands.items);
  hashmap_clear(&plan.index);
  return done;
}
