// The table of kernel rules. They are tried in order, and the first that would save enough is used.
#include "analyzer/advice/rules/kernel_rules.h"

#include "analyzer/advice/rules/rules.h"

// The share of a kernel's time that a rule must save. A rule that gives only an upper bound must
// reach the second, since its real gain may be much lower.
#define MIN_PREDICTED_SAVING 0.10
#define MIN_BOUNDED_SAVING 0.25

#define MORE_WORK                                                                                  \
  "Give each call more work, such as a larger batch, or shapes that are multiples of 128."

#define PREFETCH "Move the memory beforehand with cudaMemPrefetchAsync, or keep it on the GPU."

// A user's own kernel gets the advice for its author, and a library's kernel gets the advice for
// its caller. A rule is skipped if that advice is nullptr. An empty string means that the rule
// writes its own.
static const struct {
  const char *kind, *heading;
  rule *apply;
  const char *by_author, *by_caller;
} rules[] = {
    {"page_faults", "prefetch the managed memory of", rule_page_faults, PREFETCH, PREFETCH},
    {"small_grid", "fill the whole GPU with", rule_small_grid,
     "Split the work into more, smaller blocks, two or more for each SM.", MORE_WORK},
    {"last_wave", "shorten the last wave of", rule_last_wave,
     "Split the work into more, smaller blocks, so that the last wave is short.", MORE_WORK},
    {"stragglers", "even out the work of", rule_stragglers,
     "Split the work into pieces of equal size, or have blocks take pieces from a queue.",
     MORE_WORK},
    {"atomics", "make fewer atomics in", rule_atomics,
     "Add up within each warp or block first, and then make one atomic."},
    {"spills", "stop the register spills of", rule_spills,
     "Allow it more registers (ease its launch bounds or -maxrregcount), and index its arrays by "
     "constants."},
    {"bank_conflicts", "remove the bank conflicts of", rule_bank_conflicts,
     "Pad each row of the shared array by one element, or swizzle its index."},
    {"uncoalesced", "coalesce the memory access of", rule_uncoalesced,
     "Have neighbouring threads use neighbouring addresses: let threadIdx.x run along the last "
     "dimension, use a structure of arrays, or transpose through shared memory.",
     "Give it contiguous data, with the dimension that it runs along last."},
    {"barrier_waits", "shorten the barrier waits of", rule_barrier_waits,
     "Share the work between barriers among all the warps, or use smaller blocks."},
    {"partial_warps", "use whole warps in", rule_partial_warps,
     "Make the block size a multiple of the warp, such as 128."},
    {"divergence", "keep the threads together in", rule_divergence,
     "Group the data so that the threads of a warp take the same branch."},
    {"occupancy", "run more warps at once in", rule_occupancy, ""},
    {"latency", "cut the waiting in", rule_latency,
     "Give each thread more independent work to start before it waits, such as several or wider "
     "loads.",
     "Try other shapes, a larger batch or a fused form of the call."},
    {"tensor_cores", "use tensor cores for", rule_tensor_cores, nullptr,
     "Use BF16, or allow TF32."},
    {"double_precision", "use single precision in", rule_double_precision,
     "If the accuracy allows, use float, and give constants an f.",
     "If the accuracy allows, call it with single precision."},
    {"bandwidth_roof", "reuse more of the data in", rule_cache_roof, ""},
    {"bandwidth_roof", "halve the bytes moved by", rule_bandwidth_roof,
     "Faster arithmetic will not help. Move fewer bytes, with narrower types or more reuse.",
     "Move fewer bytes, with narrower types or fused calls."},
    {"compute_roof", "halve the arithmetic of", rule_compute_roof,
     "Faster memory access will not help. Use fewer or cheaper instructions, or a library's tensor "
     "cores for matrix products.",
     "Only less work or lower precision will help."},
};

static const char *advice_for(const struct kernel *kernel, size_t index) {
  return kernel->function->library ? rules[index].by_caller : rules[index].by_author;
}

// Runs the issue's rule on one cluster, and returns the share of the cluster's time that it would
// save. Marks the issue as an upper bound if the prediction is uncertain.
static double saved_share(const struct kernel *kernel, const struct device *device,
                          const struct cluster *cluster, struct issue *issue, FILE *out) {
  struct kernel_model model = {kernel, device, cluster,
                               cluster->verdict.basis == BASIS_EXACT ? kernel->replay : nullptr,
                               .out = out};
  for (enum counter counter = 0; counter < COUNTER_COUNT; counter++)
    model.load[counter] = cluster->measured ? cluster->rates.own[counter] : NAN;
  if (cluster->verdict.basis == BASIS_MODELLED)
    model.load[cluster->verdict.resource->counter] = cluster->verdict.share_of_peak;
  model.original_load_time = model_load_time(&model);
  double remaining = rules[issue->rule].apply(&model),
         median_ns = (double)cluster->durations->median_ns;
  if (!(remaining < 1) || median_ns <= LAUNCH_NS) return 0;
  issue->up_to |= model.up_to || is_concurrent(kernel->stats) || !cluster->measured;
  return model.up_to ? fmin(1 - remaining, 1 - LAUNCH_NS / 2 / median_ns)
                     : (1 - remaining) * (1 - LAUNCH_NS / median_ns);
}

struct issue kernel_rules_find_issue(const struct kernel *kernel, const struct device *device,
                                     FILE *out) {
  const struct cluster *leading = leading_cluster(kernel),
                       *end = kernel->clusters + kernel->cluster_count;
  if (!leading || kernel->function->communicates || device->sm_count < 1 || device->warp_size < 1 ||
      !config_blocks(kernel->config) || !config_threads(kernel->config))
    return (struct issue){};
  bool on_tensor_cores =
      leading->verdict.resource && leading->verdict.resource->counter == COUNTER_TENSOR;
  // The largest cluster with the kernel's verdict chooses the rule and supplies the evidence. The
  // saving is then summed over all the clusters.
  for (size_t index = 0; index < COUNT_OF(rules); index++) {
    rule *apply = rules[index].apply;
    struct issue issue = {rules[index].kind, rules[index].heading, index,
                          .at_roof = apply == rule_cache_roof || apply == rule_bandwidth_roof ||
                                     apply == rule_compute_roof,
                          .one_switch = kernel->function->library &&
                                        (apply == rule_tensor_cores ||
                                         (apply == rule_compute_roof && on_tensor_cores))};
    double saved =
        advice_for(kernel, index) ? saved_share(kernel, device, leading, &issue, nullptr) : 0;
    if (saved <= (issue.at_roof ? 0 : issue.up_to ? MIN_BOUNDED_SAVING : MIN_PREDICTED_SAVING))
      continue;
    for (const struct cluster *cluster = kernel->clusters; cluster < end; cluster++)
      issue.saved +=
          cluster->durations->time_share *
          saved_share(kernel, device, cluster, &issue, cluster == leading ? out : nullptr);
    if (out && kernel->function->library)
      fprintf(out, " It is from %s, and not worth rewriting.", kernel->function->library);
    if (out && *advice_for(kernel, index)) fprintf(out, " %s", advice_for(kernel, index));
    return issue;
  }
  return (struct issue){};
}
