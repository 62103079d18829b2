// Chooses the unknowns of the unmixing, which are called sources.
//
// Each duration cluster that the samples saw well has sources of its own. One that they saw little
// of, or missed, shares those of a cluster that does like work under a slightly different grid.
#ifndef ANALYZER_COUNTERS_SOURCES_H
#define ANALYZER_COUNTERS_SOURCES_H

#include "analyzer/counters/samples.h"
#include "analyzer/kernels/totals.h"
#include "schema/base/hashmap.h"

// Clusters that are too small to get a source of their own share OTHER_KERNELS.
enum { HOST_COPIES, DEVICE_COPIES, OTHER_KERNELS, FIRST_CLUSTER_SOURCE };

// The clusters that share their sources. The one that was sampled most leads them.
struct pool {
  const struct config *config;
  const struct duration_cluster *cluster;
  double total_ns;
  int64_t sampled_ns, usual_launches;           // the sampled launches that are not first launches
  const struct sampled_operation *first_launch; // nullptr unless that was sampled
  bool is_inseparable;                          // that launch shares its sample with a later one
  int64_t next_of_class;                        // another pool's index, or UNKNOWN
  // Each range has a source for each slice, and begins at 0 if the pool has no such range.
  size_t slices, usual_source, first_launch_source;
};

struct pool_member {
  const struct duration_cluster *cluster;
  int64_t config_id;
  bool inside; // the range that --range selects
  int64_t sampled_ns, sampled_launches;
  int64_t pool; // UNKNOWN if it has none
};

struct sources {
  ARRAY(struct pool_member) members;
  ARRAY(struct pool) pools;
  struct hashmap member_of_cluster; // by the cluster's address
  size_t count;
};

// Returns false when memory runs out. Free the sources even then.
bool sources_choose(const struct catalog *catalog, int64_t device_id,
                    const struct device_samples *device, const struct launch_measurements *launches,
                    struct sources *sources);
void sources_free(struct sources *sources);

static inline const struct launch_stats *stats_of(const struct launch_measurements *launches,
                                                  int64_t config_id, bool inside) {
  return &(inside ? launches->selected : launches->others)[config_id];
}

// Returns the member that a sampled kernel launch belongs to.
const struct pool_member *sources_member(const struct sources *sources,
                                         const struct launch_measurements *launches,
                                         const struct sampled_operation *kernel);

#endif
