// What is found about each kernel, which here means one function with one launch configuration.
#ifndef ANALYZER_MODEL_KERNEL_H
#define ANALYZER_MODEL_KERNEL_H

#include "analyzer/model/catalog.h"

enum budget {
  BUDGET_UNKNOWN,
  BUDGET_COMPUTE,
  BUDGET_BANDWIDTH,
  BUDGET_LATENCY,
  BUDGET_UNDERFILLED,
  BUDGET_COMMUNICATION,
  BUDGET_COUNT
};

static inline bool at_roof(enum budget budget) {
  return budget == BUDGET_COMPUTE || budget == BUDGET_BANDWIDTH;
}

// A unit of the GPU whose peak throughput can limit a kernel.
struct resource {
  const char *name, *words;
  enum counter counter;
  enum budget budget;
};

// What a verdict rests on: the launch configuration alone, the shapes of the kernel's operators, PM
// samples, or a kernel replay.
enum basis { BASIS_ESTIMATED, BASIS_MODELLED, BASIS_SAMPLED, BASIS_EXACT, BASIS_COUNT };

struct verdict {
  enum budget budget;
  enum budget near_tie; // a budget that came a close second, or BUDGET_UNKNOWN
  enum basis basis;
  bool grouped;                    // the verdict is shared with kernels that ran concurrently
  const struct resource *resource; // the busiest one, whether or not it is the limit; or nullptr
  double share_of_peak;            // of that resource
  const char *unknown_reason;      // set if the budget is unknown
};

// Shares of peak. The SM's is that of its busiest pipe, or of instruction issue.
struct throughput {
  double dram, l2, l1, sm;
};

enum { MAX_CLUSTERS = 4 };

// The launches of one configuration that take about equally long, and so likely do the same work.
struct duration_cluster {
  int64_t shortest_ns, median_ns, longest_ns;
  double launch_share, time_share; // of the configuration's launches, and of its time
  double paging;                   // the share of the cluster's time that went to page faults
};

struct launch_totals {
  int64_t launches; // including the untimed ones
  int64_t untimed_launches;
  // With programmatic dependent launch, a kernel starts before the previous one in its stream has
  // ended, and waits for it. Its records last for the sum of these two.
  int64_t total_ns, waiting_ns;
};

static inline void launch_totals_add(struct launch_totals *sum, const struct launch_totals *more) {
  sum->launches += more->launches;
  sum->untimed_launches += more->untimed_launches;
  sum->total_ns += more->total_ns;
  sum->waiting_ns += more->waiting_ns;
}

static inline int64_t recorded_ns(const struct launch_totals *totals) {
  return totals->total_ns + totals->waiting_ns;
}

enum { MAX_PREDECESSORS = 4 };

// A configuration that often runs directly before another, in the same stream.
struct predecessor {
  int64_t config_id;
  int64_t times; // a lower bound; 0 in an unused entry
};

// What the timeline shows of one configuration's launches.
struct launch_stats {
  struct launch_totals traced;    // as measured
  struct launch_totals whole_run; // the same, except in light mode, where these are estimates
  struct launch_totals primary;   // as measured in the primary interval
  int64_t share_ns; // its time in the primary interval, which in light mode is scaled up too
  int64_t median_ns;
  double spread_ns;        // the standard deviation of the durations within their clusters
  const char *launched_by; // the innermost NVTX range that launched most of its time, or nullptr
  double overlapped;       // the share of its time in which another kernel ran too
  int64_t held_ns;   // collector pauses that it ran right through, if they far outlast its median
  int64_t paging_ns; // the time in which managed memory was being faulted in
  struct predecessor predecessors[MAX_PREDECESSORS];
  size_t cluster_count;
  struct duration_cluster clusters[MAX_CLUSTERS]; // by rising duration
};

enum waste { WASTE_UNKNOWN, WASTE_NONE, WASTE_UNCOALESCED, WASTE_BANK_CONFLICTS, WASTE_COUNT };

// How efficiently a set of launches accesses memory.
struct access {
  enum waste waste;
  // What proves it: a replay's counts, the sampled access counters, or L1's load and the stalls.
  enum basis basis;
  double wavefronts;           // the cycles of L1's data path for each memory instruction
  double l2_sectors;           // the 32-byte sectors moved to or from L2, likewise
  double sectors_per_request;  // of the requests to L2, where a whole line has 4
  double delivered_share;      // the most of the bytes read from DRAM that can have reached threads
  double l1_cycles;            // for each instruction of any kind
  const struct hot_line *line; // where the waste most likely is, or nullptr
};

static inline bool is_wasteful(const struct access *access) { return access->waste > WASTE_NONE; }

// What the counters say of one duration cluster.
struct cluster {
  const struct duration_cluster *durations;
  struct rates rates;
  bool measured; // whether `rates.own` is good enough to use
  struct verdict verdict;
  struct access access;
  struct throughput throughput;
  double coverage, uncertainty;
};

enum limiter {
  LIMITER_WARPS,
  LIMITER_REGISTERS,
  LIMITER_SHARED_MEMORY,
  LIMITER_BLOCKS,
  LIMITER_CLUSTERS,
  LIMITER_COUNT
};

struct occupancy {
  double theoretical, achieved;
  double grid_limit; // the most that the grid has blocks for, if that is below the theoretical
  int64_t blocks_per_sm;
  unsigned limiters; // a bit for each limiter that sets the theoretical occupancy
};

struct roofline {
  bool known;       // if not, the other members mean nothing
  enum basis basis; // operation counts from PM samples are upper bounds
  enum precision precision;
  bool under_dram_roof;
  double pipe_share, dram_share; // of their peaks
  double flops_per_byte, ridge_flops_per_byte, gflops, peak_gflops, clock_ghz, share_of_roof;
};

struct kernel {
  int64_t config_id;
  const struct config *config; // its totals cover the whole trace; `stats` has those to report
  const struct function *function;
  const struct replay_result *replay; // or nullptr
  const struct launch_stats *stats;
  size_t cluster_count;
  struct cluster clusters[MAX_CLUSTERS];
  struct verdict verdict;
  struct access access; // that of its leading cluster
  struct occupancy occupancy;
  double serial_fraction, sm_active;
  double dram_read_share; // of its DRAM bytes
  struct throughput throughput;
  double dram_bytes_per_launch, dram_gb_per_s;
  double coverage, uncertainty;
  const struct stall_mix *stalls; // its replay's, or else its function's
  struct roofline roofline;
  char *replay_command; // set if it ran only once and was not replayed
};

// Whether the cluster is at the roof of a counter that has its bit in `counters`.
static inline bool is_limited_by(const struct cluster *cluster, unsigned counters) {
  return at_roof(cluster->verdict.budget) && counters >> cluster->verdict.resource->counter & 1;
}

// Returns the cluster with most time among those that have the kernel's budget, or nullptr.
static inline const struct cluster *leading_cluster(const struct kernel *kernel) {
  const struct cluster *leading = nullptr, *end = kernel->clusters + kernel->cluster_count;
  for (const struct cluster *cluster = kernel->clusters; cluster < end; cluster++)
    if (cluster->verdict.budget == kernel->verdict.budget &&
        (!leading || cluster->durations->time_share > leading->durations->time_share))
      leading = cluster;
  return leading;
}

// Being at a roof is not being efficient. Wasteful access keeps DRAM at its peak too, and an
// author's kernel keeps a cache there by loading the same data again and again.
static inline bool does_useful_work_at_a_roof(const struct kernel *kernel) {
  if (!at_roof(kernel->verdict.budget) || is_wasteful(&kernel->access)) return false;
  return kernel->verdict.budget == BUDGET_COMPUTE || kernel->function->library ||
         (kernel->verdict.resource->counter == COUNTER_DRAM && kernel->access.waste == WASTE_NONE);
}

// All kernels, or with --range those launched in the range.
struct kernel_list {
  struct kernel *items; // by falling whole-run time, with those that --kernel leaves out at the end
  size_t count;         // how many are listed
  size_t all_count;     // how many there are
  bool filtered;        // whether --kernel was given
  int64_t *index_of_config; // by configuration id; UNKNOWN for one that is not listed
  // The rest covers all kernels, listed or not.
  int64_t budget_ns[BUDGET_COUNT];       // whole-run time by verdict
  int64_t budget_share_ns[BUDGET_COUNT]; // the same for the primary interval
  int64_t traced_underfilled_ns;
  // The shares of kernel time with a verdict from counters, with an exact one, with one from
  // shapes, and with stalls.
  double sampled_share, exact_share, modelled_share, stalls_share;
};

// Kernels that share a key, such as all configurations of one function.
struct kernel_group {
  // Of the budget with most of the group's time, the kernel with most.
  const struct kernel *heaviest;
  struct launch_totals whole_run, primary;
  int64_t share_ns, budget_share_ns[BUDGET_COUNT];
  int64_t configs;
  uint64_t devices; // a bit for each
};

struct kernel_groups {
  ARRAY(struct kernel_group) groups; // by falling `share_ns`, and then whole-run time
  int64_t *group_of_kernel;          // by index in the kernel list; UNKNOWN for one in no group
};

#endif
