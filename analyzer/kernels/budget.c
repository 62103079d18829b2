// Judges each duration cluster from its PM samples or its replay, and combines those verdicts into
// the kernel's. "Verdicts" in docs/internals.md gives the reason for each rule.
#include "analyzer/kernels/budget.h"

#include "analyzer/counters/cupti_overhead.h"
#include "analyzer/counters/replay_metrics.h"
#include "analyzer/kernels/stalls.h"
#include "analyzer/kernels/thresholds.h"

#include <math.h>

// The order matters to busiest_resource: L1 comes before the tensor cores, and issue comes last.
static const struct resource resources[] = {
    {"dram", "DRAM", COUNTER_DRAM, BUDGET_BANDWIDTH},
    {"l2", "L2 cache", COUNTER_L2, BUDGET_BANDWIDTH},
    {"l1", "L1 and shared memory", COUNTER_L1, BUDGET_BANDWIDTH},
    {"tensor", "tensor cores", COUNTER_TENSOR, BUDGET_COMPUTE},
    {"fp32", "FP32", COUNTER_FP32, BUDGET_COMPUTE},
    {"fp64", "FP64", COUNTER_FP64, BUDGET_COMPUTE},
    {"sfu", "special functions", COUNTER_SFU, BUDGET_COMPUTE},
    {"integer", "integer and logic", COUNTER_INTEGER, BUDGET_COMPUTE},
    {"issue", "instruction issue", COUNTER_ISSUE, BUDGET_COMPUTE},
};

static const struct resource page_faults = {"page_faults", "page faults of managed memory",
                                            COUNTER_COUNT, BUDGET_LATENCY};

const struct resource *budget_resource(enum counter counter) {
  const struct resource *resource = resources;
  while (resource->counter != counter && resource < resources + COUNT_OF(resources) - 1) resource++;
  return resource;
}

// Returns the highest share of peak among one budget's resources, or NaN if none was measured.
static double highest_share(const double shares[COUNTER_COUNT], enum budget budget) {
  double most = NAN;
  for (size_t i = 0; i < COUNT_OF(resources); i++)
    if (resources[i].budget == budget) most = fmax(most, clamp_share(shares[resources[i].counter]));
  return most;
}

struct throughput budget_throughput(const double shares[COUNTER_COUNT]) {
  return (struct throughput){clamp_share(shares[COUNTER_DRAM]), clamp_share(shares[COUNTER_L2]),
                             clamp_share(shares[COUNTER_L1]),
                             highest_share(shares, BUDGET_COMPUTE)};
}

// Starts a verdict by naming the busiest resource. The budget is left unknown unless that resource
// is near its peak.
static struct verdict busiest_resource(const double shares[COUNTER_COUNT]) {
  struct verdict verdict = {.basis = BASIS_SAMPLED, .share_of_peak = NAN};
  for (const struct resource *resource = resources; resource < resources + COUNT_OF(resources);
       resource++) {
    double share = clamp_share(shares[resource->counter]), lead = 0;
    // Issue is at least as busy as any pipe, so it needs a clear lead to be named instead of one.
    if (resource->counter == COUNTER_ISSUE && verdict.budget == BUDGET_COMPUTE &&
        verdict.share_of_peak >= NEAR_PEAK)
      lead = ISSUE_LEAD;
    // Tensor cores read their operands through L1, so they are named even if L1 is slightly busier.
    if (resource->counter == COUNTER_TENSOR && share >= NEAR_PEAK && verdict.resource &&
        verdict.resource->counter == COUNTER_L1)
      lead = -NEAR_TIE;
    if (isnan(share) || (verdict.resource && share <= verdict.share_of_peak + lead)) continue;
    verdict.resource = resource;
    verdict.share_of_peak = share;
    verdict.budget = resource->budget;
  }
  if (!(verdict.share_of_peak >= NEAR_PEAK)) verdict.budget = BUDGET_UNKNOWN;
  return verdict;
}

double budget_fill_limit(const struct kernel *kernel, const struct device *device) {
  return device->sm_count > 0 && config_blocks(kernel->config)
             ? clamp_share((double)config_blocks(kernel->config) / (double)device->sm_count)
             : NAN;
}

static bool grid_too_small(const struct kernel *kernel, const struct device *device) {
  return !is_concurrent(kernel->stats) && budget_fill_limit(kernel, device) <= 1 - UNDERFILLED_IDLE;
}

// Returns whether the samples describe the whole launch. If they saw only a part, that part counts
// as typical when blocks started in it at about the launch's average rate.
static bool is_representative(const struct kernel *kernel, const struct cluster *cluster) {
  double blocks = cluster->rates.own[COUNTER_BLOCKS] * (double)cluster->durations->median_ns;
  return cluster->rates.slices_seen >= ENOUGH_SLICES ||
         fabs(blocks / (double)config_blocks(kernel->config) - 1) <= SAME_WORK;
}

// Returns why the cluster's own rates cannot be used, or nullptr if they can.
static const char *unusable_reason(const struct kernel *kernel, const struct cluster *cluster) {
  if (cluster->rates.seen_ns == 0) return "no counter samples saw it";
  if (!is_representative(kernel, cluster)) return "the counter samples saw only part of a launch";
  if (!(cluster->rates.uncertainty <= MAX_UNCERTAINTY))
    return "too few counter samples tell it from its neighbours";
  return nullptr;
}

// Without counters, the only verdict that can be proved is that the grid is too small for the GPU.
static struct verdict verdict_without_rates(const struct kernel *kernel,
                                            const struct device *device,
                                            const char *unknown_reason) {
  if (grid_too_small(kernel, device))
    return (struct verdict){BUDGET_UNDERFILLED, .share_of_peak = NAN};
  return (struct verdict){.share_of_peak = NAN, .unknown_reason = unknown_reason};
}

// Latency is the verdict that remains when every resource is ruled out, which normally takes every
// counter. But if warps mostly stall on global memory, that rules out the ordinary arithmetic pipes
// without their counters.
static bool all_ruled_out(const struct kernel *kernel, const double shares[COUNTER_COUNT]) {
  bool memory_waits = stalls_on_memory(&kernel->function->stalls) >= MOSTLY_MEMORY_WAITS;
  for (size_t i = 0; i < COUNT_OF(resources); i++) {
    enum counter counter = resources[i].counter;
    bool plain_pipe = resources[i].budget == BUDGET_COMPUTE && counter != COUNTER_TENSOR &&
                      counter != COUNTER_ISSUE;
    if (isnan(shares[counter]) && !(plain_pipe && memory_waits)) return false;
  }
  return !isnan(shares[COUNTER_SM_ACTIVE]);
}

// Completes a verdict from busiest_resource. If no resource is near its peak, this chooses between
// underfilled and latency. It also notes any near tie. `active` is the share of the cluster's time
// in which the SMs were active.
static struct verdict complete_verdict(const struct kernel *kernel, const struct device *device,
                                       const struct cluster *cluster, struct verdict verdict,
                                       const double shares[COUNTER_COUNT], double active) {
  double idle = 1 - active - RAMP_NS / fmax((double)cluster->durations->median_ns, 1);
  bool too_small = grid_too_small(kernel, device);
  enum budget below_roof =
      idle >= UNDERFILLED_IDLE || too_small ? BUDGET_UNDERFILLED : BUDGET_LATENCY;
  if (verdict.budget) {
    enum budget other = verdict.budget == BUDGET_COMPUTE ? BUDGET_BANDWIDTH : BUDGET_COMPUTE;
    double top_share = highest_share(shares, verdict.budget);
    if (top_share - NEAR_PEAK < NEAR_TIE) verdict.near_tie = below_roof;
    if (top_share - highest_share(shares, other) < MIN(NEAR_TIE, top_share - NEAR_PEAK))
      verdict.near_tie = other;
  } else if (below_roof == BUDGET_LATENCY && !all_ruled_out(kernel, shares)) {
    verdict.unknown_reason =
        "nothing measured is near its peak, but this GPU cannot sample every pipe";
  } else {
    verdict.budget = below_roof;
    if (!too_small && fabs(idle - UNDERFILLED_IDLE) < NEAR_TIE)
      verdict.near_tie = below_roof == BUDGET_LATENCY ? BUDGET_UNDERFILLED : BUDGET_LATENCY;
    if (NEAR_PEAK - verdict.share_of_peak < NEAR_TIE) verdict.near_tie = verdict.resource->budget;
  }
  return verdict;
}

// Returns whether concurrent kernels keep the GPU busy and leave this one fewer warps than it would
// have alone.
static bool is_displaced(const struct kernel *kernel, const struct rates *rates) {
  double occupancy_alone = fmin(kernel->occupancy.theoretical, kernel->occupancy.grid_limit);
  return rates->own[COUNTER_WARPS] < ENOUGH_WARPS * occupancy_alone &&
         (busiest_resource(rates->device).budget || rates->device[COUNTER_WARPS] >= ENOUGH_WARPS);
}

// Scales the cluster's shares of peak to its fastest launch. Concurrent kernels slowed that launch
// least, so it best shows the kernel's own limit. Returns false if the launch is too fast to have
// done the same work as the others.
static bool shares_at_fastest_launch(const struct cluster *cluster, double shares[COUNTER_COUNT]) {
  double speedup = (double)cluster->durations->median_ns / (double)cluster->durations->shortest_ns;
  bool possible = speedup <= MAX_CONCURRENT_SLOWDOWN;
  for (enum counter counter = 0; counter < COUNTER_COUNT; counter++)
    shares[counter] = speedup * cluster->rates.own[counter];
  for (size_t i = 0; i < COUNT_OF(resources); i++)
    possible &= !(shares[resources[i].counter] > 1 + NEAR_TIE);
  return possible;
}

// Judges a cluster from its PM samples. A concurrent kernel whose own rates cannot be used may
// still be judged together with the kernels beside it, from the whole device's rates.
static struct verdict judge_samples(const struct kernel *kernel, const struct device *device,
                                    const struct cluster *cluster) {
  const char *unknown_reason = unusable_reason(kernel, cluster);
  bool concurrent = is_concurrent(kernel->stats);
  // The device's rates describe the group only if the kernel runs through most of its samples.
  bool group_seen = concurrent && cluster->rates.presence >= ENOUGH_PRESENCE &&
                    is_representative(kernel, cluster);
  if (concurrent && !group_seen && !unknown_reason && !busiest_resource(cluster->rates.own).budget)
    unknown_reason = "it runs beside other kernels, too briefly to tell what they use together";
  if (unknown_reason && !group_seen) return verdict_without_rates(kernel, device, unknown_reason);
  const double *shares = unknown_reason ? cluster->rates.device : cluster->rates.own;
  double fastest[COUNTER_COUNT];
  if (concurrent && !unknown_reason && shares_at_fastest_launch(cluster, fastest) &&
      busiest_resource(fastest).budget)
    shares = fastest;
  struct verdict verdict = busiest_resource(shares),
                 group_verdict = busiest_resource(cluster->rates.device);
  verdict.grouped = unknown_reason;
  if (concurrent && !verdict.budget) {
    // Concurrent kernels can together exhaust a resource that none of them exhausts alone.
    if (group_verdict.budget && shares[group_verdict.resource->counter] >=
                                    MIN_PART_OF_GROUP * group_verdict.share_of_peak) {
      verdict = group_verdict;
      verdict.grouped = true;
      shares = cluster->rates.device;
    } else if (!unknown_reason && is_displaced(kernel, &cluster->rates)) {
      verdict.unknown_reason =
          "other kernels take its room on the SMs, and only --deep can show it alone";
      return verdict;
    }
  }
  return complete_verdict(kernel, device, cluster, verdict, shares,
                          (concurrent ? cluster->rates.device : shares)[COUNTER_SM_ACTIVE]);
}

// Prefers the replay's verdict to the sampled one, except where running alone hides the answer. A
// concurrent kernel that reaches no roof in its replay may normally leave its idle SMs to other
// kernels, or exhaust a resource together with them. Only PM samples can show that.
static void judge_cluster(const struct kernel *kernel, const struct device *device,
                          struct cluster *cluster) {
  cluster->verdict = judge_samples(kernel, device, cluster);
  struct rates alone;
  if (replays_rates(kernel, device, cluster, &alone)) {
    struct verdict exact = complete_verdict(kernel, device, cluster, busiest_resource(alone.own),
                                            alone.own, alone.own[COUNTER_SM_ACTIVE]);
    exact.basis = BASIS_EXACT;
    bool replay_decides = !is_concurrent(kernel->stats) || at_roof(exact.budget) ||
                          (exact.budget == BUDGET_LATENCY && !cluster->verdict.grouped);
    // A replay finds the caches cold, and so may read from DRAM what the usual launch finds in L2.
    bool is_unusual = exact.resource && exact.resource->counter == COUNTER_DRAM &&
                      !is_concurrent(kernel->stats) && !unusable_reason(kernel, cluster) &&
                      exact.share_of_peak - cluster->rates.own[COUNTER_DRAM] > OTHER_CACHE_STATE;
    if (exact.budget && replay_decides && !is_unusual)
      cluster->verdict = exact, cluster->rates = alone;
  }
  cluster->measured = !unusable_reason(kernel, cluster);
}

// If concurrent kernels slowed a cluster so that it has no verdict, it takes the verdict of a
// faster cluster that does the same work.
static void inherit_verdict(const struct kernel *kernel, struct cluster *slow) {
  if (!is_concurrent(kernel->stats) || slow->verdict.budget || !slow->measured) return;
  for (const struct cluster *fast = kernel->clusters; fast < slow; fast++) {
    if (!at_roof(fast->verdict.budget) || fast->verdict.grouped) continue;
    enum counter counter = fast->verdict.resource->counter;
    double work = slow->rates.own[counter] * (double)slow->durations->median_ns /
                  (fast->rates.own[counter] * (double)fast->durations->median_ns);
    if (fabs(work - 1) <= SAME_WORK) slow->verdict = fast->verdict;
  }
}

// Finds the budget that covers most of the kernel's time, and returns the verdict of the largest
// cluster that has it.
static struct verdict overall_verdict(const struct kernel *kernel) {
  double shares[BUDGET_COUNT] = {};
  for (size_t i = 0; i < kernel->cluster_count; i++)
    shares[kernel->clusters[i].verdict.budget] += kernel->clusters[i].durations->time_share;
  enum budget leading = BUDGET_UNKNOWN;
  if (1 - shares[BUDGET_UNKNOWN] >= ENOUGH_TIME) {
    shares[BUDGET_UNKNOWN] = -1;
    for (enum budget budget = 0; budget < BUDGET_COUNT; budget++)
      if (shares[budget] > shares[leading]) leading = budget;
  }
  struct verdict verdict = {.share_of_peak = NAN,
                            .unknown_reason = "none of its launches has valid times"};
  double largest = -1;
  for (const struct cluster *cluster = kernel->clusters;
       cluster < kernel->clusters + kernel->cluster_count; cluster++)
    if (cluster->verdict.budget == leading && cluster->durations->time_share > largest) {
      verdict = cluster->verdict;
      largest = cluster->durations->time_share;
    }
  for (enum budget budget = BUDGET_UNKNOWN + 1; leading && budget < BUDGET_COUNT; budget++)
    if (budget != leading && shares[budget] > 0 && shares[leading] - shares[budget] < NEAR_TIE)
      verdict.near_tie = budget;
  return verdict;
}

// The counters come first. A grid that looks too small may still reach a roof.
static void fall_back_on_shapes(struct kernel *kernel, struct verdict modelled) {
  if (!modelled.budget || (kernel->verdict.budget && kernel->verdict.basis != BASIS_ESTIMATED) ||
      kernel->function->communicates)
    return;
  for (size_t i = 0; i < kernel->cluster_count; i++)
    if (kernel->clusters[i].verdict.basis == BASIS_ESTIMATED || !kernel->clusters[i].verdict.budget)
      kernel->clusters[i].verdict = modelled;
  kernel->verdict = overall_verdict(kernel);
}

void budget_judge(struct kernel *kernel, const struct device *device, struct verdict modelled) {
  for (struct cluster *cluster = kernel->clusters;
       cluster < kernel->clusters + kernel->cluster_count; cluster++) {
    cupti_overhead_subtract(device, kernel->config, cluster);
    judge_cluster(kernel, device, cluster);
    inherit_verdict(kernel, cluster);
    if (cluster->durations->paging >= PAGING)
      cluster->verdict = (struct verdict){BUDGET_LATENCY, .basis = BASIS_SAMPLED,
                                          .resource = &page_faults, .share_of_peak = NAN};
    if (kernel->function->communicates)
      cluster->verdict = (struct verdict){BUDGET_COMMUNICATION, .share_of_peak = NAN};
  }
  kernel->verdict = overall_verdict(kernel);
  fall_back_on_shapes(kernel, modelled);
  bool exact = kernel->verdict.basis == BASIS_EXACT && kernel->replay->stalls.shares.count;
  kernel->stalls = exact ? &kernel->replay->stalls : &kernel->function->stalls;
}
