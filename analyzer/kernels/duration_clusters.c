// Splits a configuration's launches into clusters of similar duration.
//
// A library's matrix kernel can do very different work under one launch configuration. Unmixing all
// its launches as one source would give average rates that describe none of them.
#include "analyzer/kernels/duration_clusters.h"

#include "analyzer/kernels/thresholds.h"
#include "schema/base/hash.h"

#include <math.h>
#include <string.h>

// A new cluster starts at a gap of GAP_RATIO between consecutive sorted durations, or at a launch
// that takes this many times as long as the cluster's shortest.
#define WIDEST_RATIO 2.0
// This much of any difference is ignored as jitter, so that noise does not split short kernels.
#define JITTER_NS 2000
// A cluster with less than this share of the kernel's time is merged into its nearer neighbour.
#define SMALLEST_SHARE 0.05

// Each run starts at a duration at least GAP_RATIO times the previous run's, so this many runs
// cover every possible duration.
enum { MAX_RUNS = 256 };

// A candidate cluster: the range [first, end) of the sorted durations.
struct run_of_launches {
  size_t first, end;
  double total_ns;
};

bool durations_add(struct durations *durations, int64_t duration_ns) {
  uint64_t count = (uint64_t)++durations->count;
  if (count <= KEPT_DURATIONS) return ARRAY_PUSH(&durations->kept, duration_ns);
  // This is reservoir sampling. It draws from a hash, so that a trace always gives the same report.
  size_t slot = (size_t)((unsigned __int128)hash_step(hash_step(0, count), 0) * count >> 64);
  if (slot < KEPT_DURATIONS) durations->kept.items[slot] = duration_ns;
  return true;
}

// A radix sort, since qsort would take a tenth of a short analysis. No duration is negative.
static void sort_durations(int64_t *durations, size_t count) {
  enum { FEWEST_FOR_RADIX = 64, DIGITS = 256 };
  if (count < FEWEST_FOR_RADIX) {
    array_sort(durations, count, sizeof *durations, compare_integers);
    return;
  }
  int64_t sorted[KEPT_DURATIONS], bits = 0;
  for (size_t i = 0; i < count; i++) bits |= durations[i];
  for (int shift = 0; shift < 64 && bits >> shift; shift += 8) {
    size_t starts[DIGITS + 1] = {};
    for (size_t i = 0; i < count; i++) starts[(durations[i] >> shift) % DIGITS + 1]++;
    for (size_t digit = 1; digit < DIGITS; digit++) starts[digit] += starts[digit - 1];
    for (size_t i = 0; i < count; i++)
      sorted[starts[(durations[i] >> shift) % DIGITS]++] = durations[i];
    memcpy(durations, sorted, count * sizeof *durations);
  }
}

static int64_t median(const int64_t *sorted, size_t count) {
  return (sorted[(count - 1) / 2] + sorted[count / 2]) / 2;
}

static double ratio(int64_t longer_ns, int64_t shorter_ns) {
  return (double)(longer_ns - JITTER_NS) / (double)MAX(shorter_ns, 1);
}

static size_t find_runs(const int64_t *sorted, size_t count,
                        struct run_of_launches runs[MAX_RUNS]) {
  size_t last = 0;
  runs[0] = (struct run_of_launches){};
  for (size_t i = 0; i < count; i++) {
    if (i && last + 1 < MAX_RUNS &&
        (ratio(sorted[i], sorted[i - 1]) > GAP_RATIO ||
         ratio(sorted[i], sorted[runs[last].first]) > WIDEST_RATIO))
      runs[++last] = (struct run_of_launches){.first = i};
    runs[last].end = i + 1;
    runs[last].total_ns += (double)sorted[i];
  }
  return last + 1;
}

// Merges the run with the least time into its nearer neighbour, until at most MAX_CLUSTERS remain
// and none is too small. Returns how many remain.
static size_t merge_small_runs(const int64_t *sorted, struct run_of_launches *runs, size_t count,
                               double total_ns) {
  for (; count > 1; count--) {
    size_t at = 0;
    for (size_t i = 1; i < count; i++)
      if (runs[i].total_ns < runs[at].total_ns) at = i;
    if (count <= MAX_CLUSTERS && runs[at].total_ns >= SMALLEST_SHARE * total_ns) break;
    if (at + 1 == count || (at && ratio(sorted[runs[at].first], sorted[runs[at].first - 1]) <
                                      ratio(sorted[runs[at].end], sorted[runs[at].end - 1])))
      at--;
    runs[at].end = runs[at + 1].end;
    runs[at].total_ns += runs[at + 1].total_ns;
    memmove(runs + at + 1, runs + at + 2, (count - at - 2) * sizeof *runs);
  }
  return count;
}

void durations_describe(struct durations *durations, struct launch_stats *stats) {
  int64_t *sorted = durations->kept.items;
  size_t count = durations->kept.count;
  stats->median_ns = UNKNOWN;
  if (!count) return;
  sort_durations(sorted, count);
  stats->median_ns = median(sorted, count);
  struct run_of_launches runs[MAX_RUNS];
  size_t run_count = find_runs(sorted, count, runs);
  double total_ns = 0, squares = 0;
  for (size_t i = 0; i < run_count; i++) total_ns += runs[i].total_ns;
  stats->cluster_count = merge_small_runs(sorted, runs, run_count, total_ns);
  for (size_t i = 0; i < stats->cluster_count; i++) {
    size_t launches = runs[i].end - runs[i].first;
    stats->clusters[i] = (struct duration_cluster){
        sorted[runs[i].first], median(sorted + runs[i].first, launches), sorted[runs[i].end - 1],
        (double)launches / (double)count, total_ns > 0 ? runs[i].total_ns / total_ns : 1};
    for (size_t at = runs[i].first; at < runs[i].end; at++) {
      double deviation_ns = (double)sorted[at] - runs[i].total_ns / (double)launches;
      squares += deviation_ns * deviation_ns;
    }
  }
  stats->spread_ns = sqrt(squares / (double)MAX(count - stats->cluster_count, 1));
}

size_t durations_cluster(const struct launch_stats *stats, int64_t duration_ns) {
  size_t cluster = 0;
  while (cluster + 1 < stats->cluster_count &&
         2 * duration_ns >
             stats->clusters[cluster].longest_ns + stats->clusters[cluster + 1].shortest_ns)
    cluster++;
  return cluster;
}
