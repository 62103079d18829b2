// The rules, cluster by cluster. docs/method.md gives the reason for each.
#include "analyzer/kernels/budget.h"

#include "analyzer/counters/cupti_overhead.h"
#include "analyzer/counters/replay_metrics.h"
#include "analyzer/kernels/stalls.h"
#include "analyzer/kernels/thresholds.h"

#include <math.h>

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

// The highest share among one budget's resources.
static double spent(const double shares[COUNTER_COUNT], enum budget budget) {
  double most = NAN;
  for (size_t i = 0; i < COUNT_OF(resources); i++)
    if (resources[i].budget == budget) most = fmax(most, clamp_share(shares[resources[i].counter]));
  return most;
}

struct throughput budget_throughput(const double shares[COUNTER_COUNT]) {
  return (struct throughput){clamp_share(shares[COUNTER_DRAM]), clamp_share(shares[COUNTER_L2]),
                             clamp_share(shares[COUNTER_L1]), spent(shares, BUDGET_COMPUTE)};
}

// Its budget is unknown unless the resource is near its peak.
static struct verdict busiest(const double shares[COUNTER_COUNT]) {
  struct verdict verdict = {.basis = BASIS_SAMPLED, .share_of_peak = NAN};
  for (const struct resource *resource = resources; resource < resources + COUNT_OF(resources);
       resource++) {
    double share = clamp_share(shares[resource->counter]), lead = 0;
    if (resource->counter == COUNTER_ISSUE && verdict.budget == BUDGET_COMPUTE &&
        verdict.share_of_peak >= NEAR_PEAK)
      lead = ISSUE_LEAD;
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

// Part of a launch stands for all of it if blocks were starting at the pace that the whole needs.
static bool representative(const struct kernel *kernel, const struct cluster *cluster) {
  double blocks = cluster->rates.own[COUNTER_BLOCKS] * (double)cluster->durations->median_ns;
  return cluster->rates.slices_seen >= ENOUGH_SLICES ||
         fabs(blocks / (double)config_blocks(kernel->config) - 1) <= SAME_WORK;
}

// Why the cluster's own rates cannot be used, or NULL if they can.
static const char *unusable_reason(const struct kernel *kernel, const struct cluster *cluster) {
  if (cluster->rates.seen_ns == 0) return "no counter samples saw it";
  if (!representative(kernel, cluster)) return "the counter samples saw only part of a launch";
  if (!(cluster->rates.uncertainty <= MAX_UNCERTAINTY))
    return "too few counter samples tell it from its neighbours";
  return NULL;
}

static struct verdict verdict_without_rates(const struct kernel *kernel,
                                            const struct device *device,
                                            const char *unknown_reason) {
  if (grid_too_small(kernel, device))
    return (struct verdict){BUDGET_UNDERFILLED, .share_of_peak = NAN};
  return (struct verdict){.share_of_peak = NAN, .unknown_reason = unknown_reason};
}

// Latency is what is left when all else is ruled out. That takes every counter, except that warps
// which mostly wait for memory rule out the plain arithmetic pipes.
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

// Completes a verdict from `busiest`. The SMs are active for the share `active` of the cluster's
// time.
static struct verdict decide(const struct kernel *kernel, const struct device *device,
                             const struct cluster *cluster, struct verdict verdict,
                             const double shares[COUNTER_COUNT], double active) {
  double idle = 1 - active - RAMP_NS / fmax((double)cluster->durations->median_ns, 1);
  bool too_small = grid_too_small(kernel, device);
  enum budget unspent = idle >= UNDERFILLED_IDLE || too_small ? BUDGET_UNDERFILLED : BUDGET_LATENCY;
  if (verdict.budget) {
    enum budget other = verdict.budget == BUDGET_COMPUTE ? BUDGET_BANDWIDTH : BUDGET_COMPUTE;
    double margin = spent(shares, verdict.budget);
    if (margin - NEAR_PEAK < NEAR_TIE) verdict.near_tie = unspent;
    if (margin - spent(shares, other) < MIN(NEAR_TIE, margin - NEAR_PEAK)) verdict.near_tie = other;
  } else if (unspent == BUDGET_LATENCY && !all_ruled_out(kernel, shares)) {
    verdict.unknown_reason =
        "nothing measured is near its peak, but this GPU cannot sample every pipe";
  } else {
    verdict.budget = unspent;
    if (!too_small && fabs(idle - UNDERFILLED_IDLE) < NEAR_TIE)
      verdict.near_tie = unspent == BUDGET_LATENCY ? BUDGET_UNDERFILLED : BUDGET_LATENCY;
    if (NEAR_PEAK - verdict.share_of_peak < NEAR_TIE) verdict.near_tie = verdict.resource->budget;
  }
  return verdict;
}

// Other kernels keep the GPU busy, and leave it fewer warps than it would have alone.
static bool displaced(const struct kernel *kernel, const struct rates *rates) {
  double wanted = fmin(kernel->occupancy.theoretical, kernel->occupancy.grid_limit);
  return rates->own[COUNTER_WARPS] < ENOUGH_ROOM * wanted &&
         (busiest(rates->device).budget || rates->device[COUNTER_WARPS] >= ENOUGH_ROOM);
}

// Others slow a kernel down, so the fastest launch of its cluster shows best what it runs out of.
// False if that launch must have done less work than the rest.
static bool at_best_pace(const struct cluster *cluster, double shares[COUNTER_COUNT]) {
  double pace = (double)cluster->durations->median_ns / (double)cluster->durations->shortest_ns;
  bool possible = pace <= MOST_SLOWDOWN;
  for (enum counter counter = 0; counter < COUNTER_COUNT; counter++)
    shares[counter] = pace * cluster->rates.own[counter];
  for (size_t i = 0; i < COUNT_OF(resources); i++)
    possible &= !(shares[resources[i].counter] > 1 + NEAR_TIE);
  return possible;
}

static struct verdict judge_samples(const struct kernel *kernel, const struct device *device,
                                    const struct cluster *cluster) {
  const char *unknown_reason = unusable_reason(kernel, cluster);
  bool concurrent = is_concurrent(kernel->stats);
  // The device's rates tell of a crowd only if it fills the samples that it is in.
  bool group_seen =
      concurrent && cluster->rates.presence >= ENOUGH_PRESENCE && representative(kernel, cluster);
  if (concurrent && !group_seen && !unknown_reason && !busiest(cluster->rates.own).budget)
    unknown_reason = "it runs beside other kernels, too briefly to tell what they use together";
  if (unknown_reason && !group_seen) return verdict_without_rates(kernel, device, unknown_reason);
  const double *shares = unknown_reason ? cluster->rates.device : cluster->rates.own;
  double best[COUNTER_COUNT];
  if (concurrent && !unknown_reason && at_best_pace(cluster, best) && busiest(best).budget)
    shares = best;
  struct verdict verdict = busiest(shares), shared = busiest(cluster->rates.device);
  verdict.grouped = unknown_reason;
  if (concurrent && !verdict.budget) {
    // Kernels that run side by side can exhaust a resource which none of them does alone.
    if (shared.budget &&
        shares[shared.resource->counter] >= OWN_PART_OF_PEAK * shared.share_of_peak) {
      verdict = shared;
      verdict.grouped = true;
      shares = cluster->rates.device;
    } else if (!unknown_reason && displaced(kernel, &cluster->rates)) {
      verdict.unknown_reason =
          "other kernels take its room on the SMs, and only --deep can show it alone";
      return verdict;
    }
  }
  return decide(kernel, device, cluster, verdict, shares,
                (concurrent ? cluster->rates.device : shares)[COUNTER_SM_ACTIVE]);
}

// A replay shows a kernel alone. If it spends no budget so, the others in its crowd may use the SMs
// that it leaves, or spend one with it, which only samples tell.
static void judge_cluster(const struct kernel *kernel, const struct device *device,
                          struct cluster *cluster) {
  cluster->verdict = judge_samples(kernel, device, cluster);
  struct rates alone;
  if (replays_rates(kernel, device, cluster, &alone)) {
    struct verdict exact = decide(kernel, device, cluster, busiest(alone.own), alone.own,
                                  alone.own[COUNTER_SM_ACTIVE]);
    exact.basis = BASIS_EXACT;
    bool stands = !is_concurrent(kernel->stats) || at_roof(exact.budget) ||
                  (exact.budget == BUDGET_LATENCY && !cluster->verdict.grouped);
    if (exact.budget && stands) cluster->verdict = exact, cluster->rates = alone;
  }
  cluster->measured = !unusable_reason(kernel, cluster);
}

// Launches that a crowd has slowed share the verdict of faster ones which do the same work.
static void inherit(const struct kernel *kernel, struct cluster *slow) {
  if (!is_concurrent(kernel->stats) || slow->verdict.budget || !slow->measured) return;
  for (const struct cluster *fast = kernel->clusters; fast < slow; fast++) {
    if (!at_roof(fast->verdict.budget) || fast->verdict.grouped) continue;
    enum counter counter = fast->verdict.resource->counter;
    double work = slow->rates.own[counter] * (double)slow->durations->median_ns /
                  (fast->rates.own[counter] * (double)fast->durations->median_ns);
    if (fabs(work - 1) <= SAME_WORK) slow->verdict = fast->verdict;
  }
}

// The budget that holds most of the kernel's time, as judged in its largest cluster.
static struct verdict overall_verdict(const struct kernel *kernel) {
  double shares[BUDGET_COUNT] = {0};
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

void budget_judge(struct kernel *kernel, const struct device *device) {
  for (struct cluster *cluster = kernel->clusters;
       cluster < kernel->clusters + kernel->cluster_count; cluster++) {
    cupti_overhead_subtract(device, kernel->config, cluster);
    judge_cluster(kernel, device, cluster);
    inherit(kernel, cluster);
    if (cluster->durations->paging >= PAGING)
      cluster->verdict = (struct verdict){BUDGET_LATENCY, .basis = BASIS_SAMPLED,
                                          .resource = &page_faults, .share_of_peak = NAN};
    if (kernel->function->communicates)
      cluster->verdict = (struct verdict){BUDGET_COMMUNICATION, .share_of_peak = NAN};
  }
  kernel->verdict = overall_verdict(kernel);
  bool exact = kernel->verdict.basis == BASIS_EXACT && kernel->replay->stalls.shares.count;
  kernel->stalls = exact ? &kernel->replay->stalls : &kernel->function->stalls;
}
