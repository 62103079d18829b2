// Gathers the duration clusters into pools, and gives the heaviest pools their sources.
#include "analyzer/counters/sources.h"

#include "analyzer/kernels/duration_clusters.h"
#include "analyzer/kernels/thresholds.h"
#include "schema/launch_class.h"

#include <stdlib.h>

// From this duration on, each slice lasts at least one sample at the longest sampling interval.
#define SLICED_FROM_NS 4000000
enum { SLICES = 8 };
// With this much time or this many launches sampled, a cluster needs no help from another.
#define WELL_SAMPLED_NS 1000000
enum { WELL_SAMPLED_LAUNCHES = 8 };
// Among this many launches, and that much time, a first launch hardly counts.
enum { MANY_LAUNCHES = 20 };
// The grids of one class differ by up to this factor in each dimension, and so may a block's time.
#define ALIKE_RATIO 1.25
// A cluster is compared with at most this many pools of its class.
enum { MOST_COMPARED = 16 };

void sources_free(struct sources *sources) {
  free(sources->members.items);
  free(sources->pools.items);
  hashmap_clear(&sources->member_of_cluster);
}

static const struct duration_cluster *cluster_of(const struct launch_measurements *launches,
                                                 const struct sampled_operation *kernel) {
  const struct launch_stats *stats = stats_of(launches, kernel->config_id, kernel->inside);
  return &stats->clusters[durations_cluster(stats, kernel->end_ns - kernel->start_ns)];
}

static int64_t index_of(const struct sources *sources, const struct duration_cluster *cluster) {
  uintptr_t key = (uintptr_t)cluster;
  return hashmap_find(&sources->member_of_cluster, &key, sizeof key);
}

const struct pool_member *sources_member(const struct sources *sources,
                                         const struct launch_measurements *launches,
                                         const struct sampled_operation *kernel) {
  return &sources->members.items[index_of(sources, cluster_of(launches, kernel))];
}

// Adds the cluster if it is new. Returns nullptr when memory runs out.
static struct pool_member *find_member(struct sources *sources, struct pool_member member) {
  int64_t index = index_of(sources, member.cluster);
  if (index != UNKNOWN) return &sources->members.items[index];
  uintptr_t key = (uintptr_t)member.cluster;
  index = (int64_t)sources->members.count;
  member.pool = UNKNOWN;
  return ARRAY_PUSH(&sources->members, member) &&
                 hashmap_add(&sources->member_of_cluster, &key, sizeof key, index)
             ? &sources->members.items[index]
             : nullptr;
}

static bool list_members(const struct catalog *catalog, int64_t device_id,
                         const struct device_samples *device,
                         const struct launch_measurements *launches, struct sources *sources) {
  for (size_t i = 0; i < device->operations.count; i++) {
    const struct sampled_operation *kernel = &device->operations.items[i];
    if (kernel->config_id < 0) continue;
    struct pool_member *member =
        find_member(sources, (struct pool_member){cluster_of(launches, kernel), kernel->config_id,
                                                  kernel->inside});
    if (!member) return false;
    member->sampled_ns += kernel->end_ns - kernel->start_ns;
    member->sampled_launches++;
  }
  for (size_t id = 0; id < catalog->configs.count; id++) {
    const struct launch_stats *stats = &launches->selected[id];
    if (catalog->configs.items[id].config->device != device_id) continue;
    for (size_t i = 0; i < stats->cluster_count; i++)
      if (!find_member(sources, (struct pool_member){&stats->clusters[i], (int64_t)id, true}))
        return false;
  }
  return true;
}

static size_t slices_of(const struct duration_cluster *cluster) {
  return cluster->median_ns >= SLICED_FROM_NS ? SLICES : 1;
}

static bool does_like_work(const struct pool *pool, const struct config *config,
                           const struct duration_cluster *cluster) {
  double ratio = (double)cluster->median_ns / (double)config_blocks(config) /
                 ((double)pool->cluster->median_ns / (double)config_blocks(pool->config));
  return config != pool->config && slices_of(cluster) == pool->slices && ratio <= ALIKE_RATIO &&
         ratio >= 1 / ALIKE_RATIO;
}

// Puts the member into a pool of its class, or into a new one if it was sampled at all.
static bool join_pool(struct sources *sources, struct hashmap *first_pool_of_class,
                      struct pool_member *member, const struct config *config,
                      const struct launch_stats *stats) {
  // The duration of a concurrent kernel says little about its work.
  uint64_t key[] = {launch_class(config), member->inside};
  bool shares = !is_concurrent(stats),
       needs_help = shares && member->sampled_ns < WELL_SAMPLED_NS &&
                    member->sampled_launches < WELL_SAMPLED_LAUNCHES;
  int64_t index = shares ? hashmap_find(first_pool_of_class, key, sizeof key) : UNKNOWN,
          last = UNKNOWN;
  int compared = 0;
  for (; index != UNKNOWN && member->pool == UNKNOWN; compared++) {
    if (needs_help && does_like_work(&sources->pools.items[index], config, member->cluster))
      member->pool = index;
    index = sources->pools.items[last = index].next_of_class;
  }
  if (member->pool == UNKNOWN && member->sampled_launches) {
    member->pool = (int64_t)sources->pools.count;
    if (!ARRAY_PUSH(&sources->pools,
                    (struct pool){config, member->cluster, .next_of_class = UNKNOWN,
                                  .slices = slices_of(member->cluster)}))
      return false;
    if (last != UNKNOWN && compared < MOST_COMPARED)
      sources->pools.items[last].next_of_class = member->pool;
    else if (last == UNKNOWN && shares &&
             !hashmap_add(first_pool_of_class, key, sizeof key, member->pool))
      return false;
  }
  if (member->pool == UNKNOWN) return true;
  struct pool *pool = &sources->pools.items[member->pool];
  pool->total_ns += member->cluster->time_share * (double)stats->traced.total_ns;
  pool->sampled_ns += member->sampled_ns;
  pool->usual_launches += member->sampled_launches;
  return true;
}

// An index, with a weight to sort it by.
struct ranked {
  double weight;
  size_t index;
};

static int compare_ranked(const void *left, const void *right) {
  const struct ranked *a = left, *b = right;
  return COMPARE(b->weight, a->weight) ?: COMPARE(a->index, b->index);
}

static bool make_pools(const struct catalog *catalog, const struct launch_measurements *launches,
                       struct sources *sources, struct ranked *order) {
  for (size_t i = 0; i < sources->members.count; i++)
    order[i] = (struct ranked){(double)sources->members.items[i].sampled_ns, i};
  array_sort(order, sources->members.count, sizeof *order, compare_ranked);
  struct hashmap first_pool_of_class = {};
  bool made = true;
  for (size_t i = 0; made && i < sources->members.count; i++) {
    struct pool_member *member = &sources->members.items[order[i].index];
    made = join_pool(sources, &first_pool_of_class, member,
                     catalog->configs.items[member->config_id].config,
                     stats_of(launches, member->config_id, member->inside));
  }
  hashmap_clear(&first_pool_of_class);
  return made;
}

static void find_first_launches(const struct device_samples *device,
                                const struct launch_measurements *launches,
                                struct sources *sources) {
  for (size_t i = 0; i < device->operations.count; i++) {
    const struct sampled_operation *kernel = &device->operations.items[i];
    if (!kernel->is_first_launch) continue;
    struct pool *pool = &sources->pools.items[sources_member(sources, launches, kernel)->pool];
    if (pool->first_launch) continue;
    pool->first_launch = kernel;
    const struct sampled_operation *next = kernel + 1;
    pool->is_inseparable =
        i + 1 < device->operations.count && next->config_id >= 0 &&
        next->start_ns - kernel->start_ns < kernel->sample_ns &&
        &sources->pools.items[sources_member(sources, launches, next)->pool] == pool;
    pool->usual_launches--;
  }
}

// The pools with most time get sources, for as long as there is room. First launches get what is
// left.
static void number_sources(struct sources *sources, struct ranked *order) {
  for (size_t i = 0; i < sources->pools.count; i++)
    // NOLINTNEXTLINE(clang-analyzer-security.ArrayBound): there are no more pools than members.
    order[i] = (struct ranked){sources->pools.items[i].total_ns, i};
  array_sort(order, sources->pools.count, sizeof *order, compare_ranked);
  sources->count = FIRST_CLUSTER_SOURCE;
  for (size_t i = 0; i < sources->pools.count && sources->count + SLICES <= MAX_SOURCES; i++) {
    struct pool *pool = &sources->pools.items[order[i].index];
    pool->usual_source = sources->count;
    sources->count += pool->slices;
  }
  for (size_t i = 0; i < sources->pools.count && sources->count + SLICES <= MAX_SOURCES; i++) {
    struct pool *pool = &sources->pools.items[order[i].index];
    if (!pool->first_launch || pool->is_inseparable || !pool->usual_launches ||
        (pool->usual_launches >= MANY_LAUNCHES && pool->sampled_ns >= WELL_SAMPLED_NS))
      continue;
    pool->first_launch_source = sources->count;
    sources->count += pool->slices;
  }
}

bool sources_choose(const struct catalog *catalog, int64_t device_id,
                    const struct device_samples *device, const struct launch_measurements *launches,
                    struct sources *sources) {
  *sources = (struct sources){};
  struct ranked *order = nullptr;
  bool chosen = list_members(catalog, device_id, device, launches, sources) &&
                (order = calloc(sources->members.count + 1, sizeof *order)) &&
                make_pools(catalog, launches, sources, order);
  if (chosen) {
    find_first_launches(device, launches, sources);
    number_sources(sources, order);
  }
  free(order);
  return chosen;
}
