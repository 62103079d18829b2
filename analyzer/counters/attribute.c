// Lists when each source ran, and turns the sources' fitted rates into each duration cluster's.
//
// A burst can see a long kernel's start and miss its tail, so such launches are measured in slices,
// which then count equally, however often each was seen. A first launch finds the caches in an
// unusual state, so it is measured apart, and counts only if the other launches cannot be measured.
#include "analyzer/counters/attribute.h"

#include "analyzer/counters/sources.h"
#include "analyzer/counters/unmix.h"
#include "analyzer/kernels/thresholds.h"

#include <stdlib.h>

// Samples of this much of a slice are taken to describe all of it.
#define ENOUGH_OF_A_SLICE_NS 1000000

// The work for one device.
struct plan {
  const struct device_samples *device;
  const struct launch_measurements *launches;
  struct sources sources;
  ARRAY(struct source_span) spans;
};

static bool add_spans(struct plan *plan, const struct sampled_operation *operation) {
  const struct pool_member *member =
      operation->config_id < 0 ? nullptr
                               : sources_member(&plan->sources, plan->launches, operation);
  const struct pool *pool = member ? &plan->sources.pools.items[member->pool] : nullptr;
  if (!pool || !pool->usual_source)
    return ARRAY_PUSH(&plan->spans,
                      (struct source_span){operation->start_ns, operation->end_ns,
                                           operation->config_id == HOST_COPY     ? HOST_COPIES
                                           : operation->config_id == DEVICE_COPY ? DEVICE_COPIES
                                                                                 : OTHER_KERNELS,
                                           .pace = 1});
  int64_t slices = (int64_t)pool->slices, length_ns = operation->end_ns - operation->start_ns;
  size_t source = operation == pool->first_launch && pool->first_launch_source
                      ? pool->first_launch_source
                      : pool->usual_source;
  // Beside concurrent kernels, a launch that takes longer has been slowed, and has not done more.
  bool concurrent = is_concurrent(stats_of(plan->launches, member->config_id, member->inside));
  double pace =
      concurrent && length_ns ? (double)MAX(pool->cluster->median_ns, 1) / (double)length_ns : 1;
  for (int64_t slice = 0; slice < slices; slice++)
    if (!ARRAY_PUSH(&plan->spans,
                    (struct source_span){operation->start_ns + length_ns * slice / slices,
                                         operation->start_ns + length_ns * (slice + 1) / slices,
                                         (int64_t)source + slice, pace, concurrent}))
      return false;
  return true;
}

static int compare_spans(const void *left, const void *right) {
  const struct source_span *a = left, *b = right;
  return COMPARE(a->start_ns, b->start_ns) ?: COMPARE(a->source, b->source);
}

static bool list_spans(struct plan *plan) {
  for (size_t i = 0; i < plan->device->operations.count; i++)
    if (!add_spans(plan, &plan->device->operations.items[i])) return false;
  for (size_t i = 1; i < plan->spans.count; i++)
    if (plan->spans.items[i].start_ns < plan->spans.items[i - 1].start_ns)
      array_sort(plan->spans.items, plan->spans.count, sizeof(struct source_span), compare_spans);
  return true;
}

// Each slice is weighted by how much of it was seen, up to enough.
static struct rates combine_slices(const struct pool *pool, const struct rates *slices) {
  struct rates sum = {.lone_occupancy = pool->slices == 1 ? slices->lone_occupancy : NAN};
  double slice_ns = fmax((double)pool->cluster->median_ns / (double)pool->slices, 1), weights = 0;
  double enough_ns = pool->slices == 1 ? slice_ns : fmin(slice_ns, ENOUGH_OF_A_SLICE_NS);
  for (const struct rates *slice = slices; slice < slices + pool->slices; slice++) {
    double weight = fmin(slice->seen_ns / enough_ns, 1);
    if (weight == 0) continue;
    for (enum counter counter = 0; counter < COUNTER_COUNT; counter++) {
      sum.own[counter] += weight * slice->own[counter];
      sum.device[counter] += weight * slice->device[counter];
    }
    sum.uncertainty += pow(weight * slice->uncertainty, 2);
    sum.presence += weight * slice->presence;
    sum.seen_ns += slice->seen_ns;
    weights += weight;
  }
  if (weights == 0) return (struct rates){};
  for (enum counter counter = 0; counter < COUNTER_COUNT; counter++) {
    sum.own[counter] /= weights;
    sum.device[counter] /= weights;
  }
  sum.uncertainty = sqrt(sum.uncertainty) / weights;
  sum.presence /= weights;
  sum.slices_seen = weights / (double)pool->slices;
  return sum;
}

static bool is_usable(const struct rates *rates) {
  return rates->slices_seen >= ENOUGH_SLICES && rates->uncertainty <= MAX_UNCERTAINTY;
}

static struct rates rates_of(const struct pool *pool, const struct pool_member *member,
                             const struct rates *fitted) {
  struct rates rates = combine_slices(pool, fitted + pool->usual_source);
  rates.first_launch_only = !pool->usual_launches;
  if (pool->first_launch_source) {
    struct rates first = combine_slices(pool, fitted + pool->first_launch_source);
    first.first_launch_only = true;
    double seen_ns = rates.seen_ns + first.seen_ns;
    if (!is_usable(&rates) && (is_usable(&first) || rates.seen_ns == 0)) rates = first;
    rates.seen_ns = seen_ns;
  }
  rates.shared_ns =
      rates.seen_ns * (1 - (double)member->sampled_ns / fmax((double)pool->sampled_ns, 1));
  return rates;
}

static bool attribute_device(const struct catalog *catalog, int64_t device_id,
                             const struct device_samples *device,
                             const struct launch_measurements *launches,
                             struct config_rates *results) {
  if (!device->samples.count) return true;
  struct plan plan = {device, launches};
  struct sources *sources = &plan.sources;
  struct rates *rates = nullptr;
  bool done = sources_choose(catalog, device_id, device, launches, sources) && list_spans(&plan) &&
              (rates = calloc(sources->count, sizeof *rates)) &&
              unmix(&(struct unmix_input){device->samples.items, device->samples.count,
                                          plan.spans.items, plan.spans.count, sources->count},
                    rates);
  for (size_t i = 0; done && i < sources->members.count; i++) {
    const struct pool_member *member = &sources->members.items[i];
    const struct pool *pool =
        member->pool == UNKNOWN ? nullptr : &sources->pools.items[member->pool];
    if (!pool || !pool->usual_source || !member->inside) continue;
    ptrdiff_t cluster = member->cluster - launches->selected[member->config_id].clusters;
    results[member->config_id].clusters[cluster] = rates_of(pool, member, rates);
  }
  free(rates);
  free(plan.spans.items);
  sources_free(sources);
  return done;
}

struct config_rates *attribute_samples(const struct catalog *catalog,
                                       const struct pm_samples *samples,
                                       const struct launch_measurements *launches) {
  struct config_rates *results = calloc(catalog->configs.count + 1, sizeof *results);
  for (size_t id = 0; results && id < catalog->gpus.count; id++)
    if (!attribute_device(catalog, (int64_t)id, &samples->devices[id], launches, results)) {
      free(results);
      return nullptr;
    }
  return results;
}
