// Advice on how the host drives the GPU. docs/internals.md gives the reason for each figure.
#include "analyzer/advice/program_rules.h"

#include "analyzer/advice/remedies.h"
#include "analyzer/chips/chips.h"

#include <inttypes.h>

#define BIT(activity) (1u << HOST_##activity)
#define WRITER(name)                                                                               \
  static bool name(FILE *out, const struct results *results,                                       \
                   [[maybe_unused]] const struct advice *advice, const struct proposal *proposal)

// Pageable copies that reach this share of the link's rate are left alone.
#define NEAR_LINK_RATE 0.70
// One CPU core's pace at worst decides whether to advise, and FAST_CPU times that bounds the gain.
#define SLOW_CPU_GB_PER_S 5.0
#define SLOW_CPU_INSTRUCTIONS_PER_NS 2.0
#define FAST_CPU 40.0
#define CLEARLY_FASTER 2.0
// Loading that takes this long is mostly compiling.
#define SLOW_LOADING_NS 1e8

// Each percentage in a sentence is one that the report's table of time shows too.
static struct formatted percent_in(const struct results *results, enum part part) {
  return format_percent(primary_share_in(results, part));
}

static void write_count(FILE *out, const struct results *results, double count, const char *thing) {
  double each = count / (double)results->plan.steps;
  if (results->plan.steps && each >= 0.95)
    fprintf(out, "%.0f %s%s a step", each, thing, each < 1.5 ? "" : "s");
  else
    fprintf(out, "%.0f %s%s", count, thing, count == 1 ? "" : "s");
}

WRITER(write_launches) {
  const struct tally *kernels = &advice->simulation.kernels;
  if (!proposal_is_worth_it(proposal) || kernels->count < OFTEN ||
      advice_blames_syncs(advice, proposal))
    return false;
  fputs("With ", out);
  write_count(out, results, kernels->count, "kernel");
  fprintf(out,
          ", of %.1f µs on average, the GPU waits for launches %s of the time. Capture each "
          "run of launches in a CUDA graph, or batch the work into fewer kernels.",
          kernels->total_ns / kernels->count / 1e3, percent_in(results, PART_IDLE_LAUNCH).text);
  remedies_write(out, results->operators.framework, REMEDY_GRAPH);
  return true;
}

WRITER(write_syncs) {
  double count = advice->simulation.host[HOST_SYNC].count;
  if (!proposal_is_worth_it(proposal) || count < OFTEN) return false;
  fputs("With ", out);
  write_count(out, results, count, "sync");
  fprintf(out,
          ", the host and the GPU take turns, and the GPU is idle %s of the time. Take syncs and "
          "reads of single values out of the loop, or make them every so many steps.",
          percent_in(results, PART_COUNT).text);
  remedies_write(out, results->operators.framework, REMEDY_NO_SYNC);
  return true;
}

WRITER(write_allocations) {
  double count = advice->simulation.host[HOST_ALLOCATE].count;
  if (!proposal_is_worth_it(proposal) || count < OFTEN) return false;
  fputs("The host makes ", out);
  write_count(out, results, count, "call");
  fprintf(out,
          " to allocate or free memory, in which the GPU is idle %s of the time, and a free "
          "waits for the GPU. Allocate once and reuse the memory, or use a pool.",
          percent_in(results, PART_IDLE_ALLOCATE).text);
  remedies_write(out, results->operators.framework, REMEDY_POOL);
  return true;
}

// Every program loads its modules once, which takes milliseconds each and cannot be avoided.
WRITER(write_loads) {
  double count = advice->simulation.host[HOST_LOAD].count;
  bool recurs = results->plan.steps && count >= OFTEN && 2 * count >= (double)results->plan.steps;
  fprintf(out,
          "The GPU is idle %s of the time while modules and graphs are loaded or compiled. Build "
          "each once and keep it, and compile for this GPU's own architecture so that the driver "
          "need not.",
          percent_in(results, PART_IDLE_LOAD).text);
  if (recurs) remedies_write(out, results->operators.framework, REMEDY_ONE_COMPILATION);
  return proposal_is_worth_it(proposal) &&
         (recurs || advice->simulation.host[HOST_LOAD].total_ns >= SLOW_LOADING_NS);
}

WRITER(write_captures) {
  double count = advice->simulation.host[HOST_CAPTURING].count;
  if (!proposal_is_worth_it(proposal) || count < OFTEN || 2 * count < (double)results->plan.steps)
    return false;
  fputs("The host makes ", out);
  write_count(out, results, count, "capture");
  fputs(" of a CUDA graph, and the GPU waits for that. Capture each graph once, and launch it "
        "again and again.",
        out);
  remedies_write(out, results->operators.framework, REMEDY_KEPT_GRAPH);
  return true;
}

WRITER(write_pageable) {
  const struct tally *copies = &advice->simulation.pageable;
  double rate = advice->simulation.changes[proposal - advice->proposals].gb_per_s;
  if (!proposal_is_worth_it(proposal) ||
      !(copies->bytes / copies->total_ns < NEAR_LINK_RATE * rate))
    return false;
  fprintf(out,
          "Copies of pageable host memory take %s of the time, at %.3g GB/s where the link can "
          "carry %s%.3g. Pin that memory, and reuse it.",
          format_percent(primary_share_of(results, copies->total_ns)).text,
          copies->bytes / copies->total_ns, proposal->count ? "" : "at most ", rate);
  remedies_write(out, results->operators.framework, REMEDY_PINNING);
  return true;
}

WRITER(write_unoverlapped) {
  fprintf(out,
          "Copies run with no kernel beside them %s of the time. Work in pieces on two "
          "streams, so that one piece is copied while another computes.",
          percent_in(results, PART_COPIES).text);
  remedies_write(out, results->operators.framework, REMEDY_OVERLAP);
  return proposal_is_worth_it(proposal) && advice->simulation.kernels.count > 0 &&
         primary_share_in(results, PART_COPIES) >= WORTH_DOING - 1;
}

WRITER(write_cpu_work) {
  const struct simulation *simulation = &advice->simulation;
  double bytes = simulation->to_device.bytes + simulation->to_host.bytes,
         cpu_ns = proposal->total_ns + bytes / SLOW_CPU_GB_PER_S;
  double interval_ns = own_ns(primary_interval(results)) - simulation->tracing_ns;
  double gpu_ns = interval_ns - interval_ns / proposal->finding.speedup;
  if (!proposal_is_worth_it(proposal) || !simulation->to_device.count ||
      !simulation->to_host.count || !(CLEARLY_FASTER * cpu_ns <= gpu_ns))
    return false;
  fprintf(out,
          "Kernels compute %s of the time, and do so little that one CPU core would be done in "
          "under %.0f%% of the time that it takes to send them the data and get it back. Do this "
          "work on the CPU, or keep the data on the GPU for more of it.",
          percent_in(results, PART_KERNELS).text, ceil(100 * cpu_ns / gpu_ns));
  return true;
}

WRITER(write_communication) {
  fprintf(out,
          "Communication runs with no computing beside it %s of the time. Start it earlier, on "
          "a stream of its own, or send less: fewer and larger messages, in a narrower type.",
          percent_in(results, PART_COMMUNICATION).text);
  return proposal_is_worth_it(proposal);
}

WRITER(write_straggler) {
  const struct rank *rank = results->balance.straggler;
  fprintf(out, "The other ranks wait %s of the time for ",
          format_percent(primary_share_of(results, results->balance.lost_ns)).text);
  fprintf(out, rank->number == UNKNOWN ? "the one" : "rank %" PRId64, rank->number);
  fprintf(out, " on GPU %" PRId64, rank->device);
  if (rank->pid != UNKNOWN) fprintf(out, " (process %" PRId64 ")", rank->pid);
  fputs(
      proposal->count
          ? ", which computes for longest. Share the work more evenly, and check that GPU's clocks."
          : ", which computes no longer than they do. Look at what its host does, such as loading "
            "data or logging.",
      out);
  return proposal_is_worth_it(proposal);
}

// A rule is tried if its part of the primary interval is large enough to matter. PART_COUNT stands
// for all idle time.
static const struct {
  const char *kind, *heading;
  proposal_writer *write;
  enum line_cost cost;
  enum part needs;
  bool up_to;
  struct change change;
  const char *heading_without_loop; // nullptr if the heading does not speak of one
} rules[] = {
    {"launch_bound",
     "use a CUDA graph, or launch fewer kernels",
     write_launches,
     COST_DISPATCH,
     PART_COUNT,
     false,
     {BIT(DISPATCH), .gaps = GAPS_OF_A_GRAPH}},
    {"sync_in_loop",
     "take the syncs out of the loop",
     write_syncs,
     COST_SYNCS,
     PART_COUNT,
     false,
     {BIT(SYNC), BIT(SYNC)},
     "synchronize less often"},
    {"allocation_in_loop",
     "allocate once, outside the loop",
     write_allocations,
     COST_ALLOCATIONS,
     PART_COUNT,
     false,
     {BIT(ALLOCATE), BIT(ALLOCATE)},
     "allocate less often"},
    {"module_loading",
     "load and compile only once",
     write_loads,
     COST_LOADING,
     PART_IDLE_LOAD,
     true,
     {BIT(LOAD), BIT(LOAD)}},
    {"graph_recapture",
     "capture each CUDA graph only once",
     write_captures,
     COST_HOST_WORK,
     PART_COUNT,
     false,
     {BIT(CAPTURING)}},
    {"unoverlapped_copies",
     "overlap the copies with kernels",
     write_unoverlapped,
     COST_COPIES,
     PART_COPIES,
     false,
     {0, BIT(COPY), .copies = COPIES_HIDDEN}},
};

// The rate to expect is that of the trace's own large pinned copies, or else the most that PCIe
// carries.
static void propose_pinning(struct advice *advice, const struct results *results) {
  enum { LARGE_BYTES = 1 << 20 };
  double rate = 0;
  for (size_t i = 0; i < results->copies.count; i++) {
    const struct copy_total *copy = &results->copies.items[i];
    if ((copy->from_memory == MEMORY_PINNED || copy->to_memory == MEMORY_PINNED) &&
        copy->bytes >= (double)copy->count * LARGE_BYTES)
      rate = fmax(rate, copy->gb_per_s);
  }
  const struct chip *chip = chip_of(device_of(results, results->plan.device));
  struct change *change =
      advice_propose(advice, results,
                     (struct proposal){{"pageable_copies", "pin the host memory",
                                        .up_to = rate == 0 || !results->plan.steps},
                                       write_pageable,
                                       .count = rate > 0,
                                       .cost = COST_PAGEABLE_COPIES},
                     false);
  *change = (struct change){BIT(STAGING), .copies = PAGEABLE_AT_RATE,
                            .gb_per_s = rate > 0 ? rate : chip->max_pcie_gb_per_s};
}

// Uses the PM samples, and without them assumes that each thread issues an instruction every fourth
// cycle.
static double instructions_per_ns(const struct kernel *kernel, const struct device *device) {
  enum { FEWEST = 10, ISSUE_LANES = 128, MOST_GHZ = 3 };
  double threads = (double)config_blocks(kernel->config) * (double)config_threads(kernel->config),
         rate = 0;
  for (const struct cluster *cluster = kernel->clusters;
       cluster < kernel->clusters + kernel->cluster_count; cluster++)
    rate += cluster->durations->time_share * cluster->rates.own[COUNTER_LANES] *
            (cluster->measured
                 ? ISSUE_LANES * (double)device->sm_count * cluster->rates.device[COUNTER_CYCLES]
                 : NAN);
  return isnan(rate) ? threads * MOST_GHZ / 4
                     : fmax(rate, threads * FEWEST / (double)MAX(kernel->stats->median_ns, 1));
}

static bool propose_cpu(struct advice *advice, const struct results *results) {
  struct change *change = advice_propose(
      advice, results,
      (struct proposal){{"cpu_work", "do this work on the CPU", .up_to = true}, write_cpu_work},
      true);
  if (!change) return false;
  *change = (struct change){~(BIT(WORK) | KNOWN_HOST_WORK), ~0U,          GAPS_GONE, COPIES_AT_RATE,
                            FAST_CPU * SLOW_CPU_GB_PER_S,   change->saved};
  double *cpu_ns = &advice->proposals[advice->simulation.count - 1].total_ns;
  for (const struct kernel *kernel = results->kernels.items;
       kernel < results->kernels.items + results->kernels.count; kernel++) {
    double slowdown =
        instructions_per_ns(kernel, results->catalog.gpus.items[kernel->config->device].device) /
        SLOW_CPU_INSTRUCTIONS_PER_NS;
    change->saved[kernel->config_id] = (float)(1 - slowdown / FAST_CPU);
    *cpu_ns += slowdown * (double)kernel->stats->primary.total_ns;
  }
  return true;
}

static bool propose_overlap_of_communication(struct advice *advice, const struct results *results) {
  struct change *change =
      advice_propose(advice, results,
                     (struct proposal){{"exposed_communication",
                                        "overlap the communication with computing", .up_to = true},
                                       write_communication,
                                       .cost = COST_COMMUNICATION},
                     true);
  for (size_t id = 0; change && id < results->catalog.configs.count; id++)
    change->saved[id] = results->catalog.configs.items[id].function->communicates;
  return change;
}

static void propose_balance(struct advice *advice, const struct results *results) {
  const struct balance *balance = &results->balance;
  double mean_ns = 0;
  for (size_t i = 0; i < balance->ranks.count; i++)
    mean_ns += balance->ranks.items[i].compute_ns / (double)balance->ranks.count;
  bool computes_longer = balance->straggler->compute_ns - mean_ns >= balance->lost_ns / 2;
  double speedup = speedup_from(own_ns(primary_interval(results)), balance->lost_ns);
  advice_propose(advice, results,
                 (struct proposal){{"rank_imbalance", "speed up the slowest rank",
                                    .speedup = speedup, .up_to = true},
                                   write_straggler,
                                   .count = computes_longer},
                 false);
}

bool program_rules_propose(struct advice *advice, const struct results *results) {
  // Without steps, a loop cannot be told from set-up that has to stay, so each gain is only a
  // bound.
  for (size_t i = 0; i < COUNT_OF(rules); i++) {
    if (!primary_part_matters(results, rules[i].needs)) continue;
    struct finding finding = {rules[i].kind,
                              (results->plan.steps ? nullptr : rules[i].heading_without_loop)
                                  ?: rules[i].heading,
                              .up_to = rules[i].up_to || !results->plan.steps};
    *advice_propose(advice, results,
                    (struct proposal){finding, rules[i].write, .cost = rules[i].cost}, false) =
        rules[i].change;
  }
  if (results->balance.straggler) propose_balance(advice, results);
  if (primary_part_matters(results, PART_COPIES)) {
    propose_pinning(advice, results);
    if (!results->kernels.filtered && !propose_cpu(advice, results)) return false;
  }
  return !primary_part_matters(results, PART_COMMUNICATION) ||
         propose_overlap_of_communication(advice, results);
}
