// Chooses the unknowns of the unmixing. Each is a duration cluster, or one time slice of a cluster
// of long launches. A burst can see a long kernel's start and miss its tail, so the slices are
// measured one by one and then count equally, however often each was seen.
#include "analyzer/counters/attribute.h"

#include "analyzer/counters/unmix.h"
#include "analyzer/kernels/duration_clusters.h"
#include "analyzer/kernels/thresholds.h"
#include "schema/base/hashmap.h"

#include <stdlib.h>

// From this duration on, each slice lasts at least one sample at the longest sampling interval.
#define SLICED_FROM_NS 4000000
enum { SLICES = 8 };
// Clusters that are too small to get a source of their own share OTHER_KERNELS.
enum { HOST_COPIES, DEVICE_COPIES, OTHER_KERNELS, FIRST_CLUSTER_SOURCE };

struct seen_cluster {
  const struct duration_cluster *cluster;
  struct rates *rates; // where its result goes; NULL for launches outside the selected range
  double total_ns;
  size_t order, first_source, slices;
};

// The work for one device.
struct plan {
  const struct device_samples *device;
  const struct launch_measurements *launches;
  ARRAY(struct seen_cluster) clusters;
  struct hashmap index_of_cluster; // from a cluster's address to its index in `clusters`
  size_t source_count;
  ARRAY(struct source_span) spans;
};

static const struct launch_stats *stats_of(const struct plan *plan,
                                           const struct sampled_operation *kernel) {
  return &(kernel->inside ? plan->launches->selected : plan->launches->others)[kernel->config_id];
}

static const struct duration_cluster *cluster_of(const struct plan *plan,
                                                 const struct sampled_operation *kernel) {
  const struct launch_stats *stats = stats_of(plan, kernel);
  return &stats->clusters[durations_cluster(stats, kernel->end_ns - kernel->start_ns)];
}

static int64_t index_of(const struct plan *plan, const struct duration_cluster *cluster) {
  uintptr_t key = (uintptr_t)cluster;
  return hashmap_find(&plan->index_of_cluster, &key, sizeof key);
}

static bool remember(struct plan *plan, size_t index) {
  uintptr_t key = (uintptr_t)plan->clusters.items[index].cluster;
  return hashmap_add(&plan->index_of_cluster, &key, sizeof key, (int64_t)index);
}

static int compare_weights(const void *left, const void *right) {
  const struct seen_cluster *a = left, *b = right;
  return COMPARE(b->total_ns, a->total_ns) ?: COMPARE(a->order, b->order);
}

// The clusters with most time get sources of their own, for as long as there is room.
static bool choose_sources(struct plan *plan, struct config_rates *results) {
  for (size_t i = 0; i < plan->device->operations.count; i++) {
    const struct sampled_operation *operation = &plan->device->operations.items[i];
    if (operation->config_id < 0) continue;
    const struct launch_stats *stats = stats_of(plan, operation);
    const struct duration_cluster *cluster = cluster_of(plan, operation);
    if (index_of(plan, cluster) != UNKNOWN) continue;
    struct seen_cluster seen = {
        cluster,
        operation->inside ? &results[operation->config_id].clusters[cluster - stats->clusters]
                          : NULL,
        cluster->time_share * (double)stats->traced.total_ns, i,
        .slices = cluster->median_ns >= SLICED_FROM_NS ? SLICES : 1};
    if (!ARRAY_PUSH(&plan->clusters, seen) || !remember(plan, plan->clusters.count - 1))
      return false;
  }
  array_sort(plan->clusters.items, plan->clusters.count, sizeof(struct seen_cluster),
             compare_weights);
  hashmap_clear(&plan->index_of_cluster);
  plan->source_count = FIRST_CLUSTER_SOURCE;
  size_t kept = 0;
  for (; kept < plan->clusters.count && plan->source_count + SLICES <= MAX_SOURCES; kept++) {
    plan->clusters.items[kept].first_source = plan->source_count;
    plan->source_count += plan->clusters.items[kept].slices;
    if (!remember(plan, kept)) return false;
  }
  plan->clusters.count = kept;
  return true;
}

static bool add_spans(struct plan *plan, const struct sampled_operation *operation) {
  int64_t index = operation->config_id < 0 ? UNKNOWN : index_of(plan, cluster_of(plan, operation));
  if (index == UNKNOWN)
    return ARRAY_PUSH(&plan->spans,
                      (struct source_span){operation->start_ns, operation->end_ns,
                                           operation->config_id == HOST_COPY     ? HOST_COPIES
                                           : operation->config_id == DEVICE_COPY ? DEVICE_COPIES
                                                                                 : OTHER_KERNELS,
                                           .pace = 1});
  const struct seen_cluster *seen = &plan->clusters.items[index];
  int64_t slices = (int64_t)seen->slices, length_ns = operation->end_ns - operation->start_ns;
  // Beside concurrent kernels, a launch that takes longer has been slowed, and has not done more.
  bool concurrent = is_concurrent(stats_of(plan, operation));
  double pace =
      concurrent && length_ns ? (double)MAX(seen->cluster->median_ns, 1) / (double)length_ns : 1;
  for (int64_t slice = 0; slice < slices; slice++)
    if (!ARRAY_PUSH(&plan->spans,
                    (struct source_span){operation->start_ns + length_ns * slice / slices,
                                         operation->start_ns + length_ns * (slice + 1) / slices,
                                         (int64_t)seen->first_source + slice, pace, concurrent}))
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

// Each slice is weighted by how much of it was seen, up to one whole slice.
static void combine_slices(const struct seen_cluster *seen, const struct rates *slices) {
  struct rates sum = {.lone_occupancy = seen->slices == 1 ? slices->lone_occupancy : NAN};
  double slice_ns = fmax((double)seen->cluster->median_ns / (double)seen->slices, 1), weights = 0;
  for (const struct rates *slice = slices; slice < slices + seen->slices; slice++) {
    double weight = fmin(slice->seen_ns / slice_ns, 1);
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
  if (weights == 0) return;
  for (enum counter counter = 0; counter < COUNTER_COUNT; counter++) {
    sum.own[counter] /= weights;
    sum.device[counter] /= weights;
  }
  sum.uncertainty = sqrt(sum.uncertainty) / weights;
  sum.presence /= weights;
  sum.slices_seen = weights / (double)seen->slices;
  *seen->rates = sum;
}

static bool attribute_device(const struct device_samples *device,
                             const struct launch_measurements *launches,
                             struct config_rates *results) {
  if (!device->samples.count) return true;
  struct plan plan = {device, launches};
  struct rates *rates = NULL;
  bool done = choose_sources(&plan, results) && list_spans(&plan) &&
              (rates = calloc(plan.source_count, sizeof *rates)) &&
              unmix(&(struct unmix_input){device->samples.items, device->samples.count,
                                          plan.spans.items, plan.spans.count, plan.source_count},
                    rates);
  for (size_t i = 0; done && i < plan.clusters.count; i++)
    if (plan.clusters.items[i].rates)
      combine_slices(&plan.clusters.items[i], rates + plan.clusters.items[i].first_source);
  free(rates);
  free(plan.spans.items);
  free(plan.clusters.items);
  hashmap_clear(&plan.index_of_cluster);
  return done;
}

struct config_rates *attribute_samples(const struct catalog *catalog,
                                       const struct pm_samples *samples,
                                       const struct launch_measurements *launches) {
  struct config_rates *results = calloc(catalog->configs.count + 1, sizeof *results);
  for (size_t id = 0; results && id < catalog->gpus.count; id++)
    if (!attribute_device(&samples->devices[id], launches, results)) {
      free(results);
      return NULL;
    }
  return results;
}
