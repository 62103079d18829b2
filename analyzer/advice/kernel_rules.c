// The table of rules, of which the first that would save enough is taken.
#include "analyzer/advice/kernel_rules.h"

#include "analyzer/advice/rules.h"

// Of the kernel's time: by a prediction, and by a bound.
#define WORTH_SAVING 0.10
#define WORTH_TRYING 0.25
#define FIXED_NS 2000.0 // of a launch, which no change saves

#define MORE_WORK                                                                                  \
  "Give each call more work, such as a larger batch, or shapes that are multiples of 128."

#define PREFETCH "Move the memory beforehand with cudaMemPrefetchAsync, or keep it on the GPU."

// A rule is for a kernel's author, its caller or both, whichever it has a change for.
static const struct {
  const char *kind, *heading;
  rule *left;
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
     "Have neighbouring threads use neighbouring addresses, as with a structure of arrays.",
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
    {"tensor_cores", "use tensor cores for", rule_tensor_cores, NULL,
     "Allow TF32 (in PyTorch, torch.set_float32_matmul_precision(\"high\")), or use BF16 for "
     "more."},
    {"double_precision", "use single precision in", rule_double_precision,
     "If the accuracy allows, use float, and give constants an f.",
     "If the accuracy allows, call it with single precision."},
    {"bandwidth_roof", "halve the bytes moved by", rule_bandwidth_roof,
     "Faster arithmetic will not help. Move fewer bytes, with narrower types or more reuse.",
     "Move fewer bytes, with narrower types or fused calls."},
    {"compute_roof", "halve the arithmetic of", rule_compute_roof,
     "Faster memory access will not help. Use fewer or cheaper instructions, or a library's tensor "
     "cores for matrix products.",
     "Only less work or lower precision will help."},
};

static const char *change_of(const struct kernel *kernel, size_t index) {
  return kernel->function->library ? rules[index].by_caller : rules[index].by_author;
}

static double saved_in(const struct kernel *kernel, const struct device *device,
                       const struct cluster *cluster, struct issue *issue, FILE *out) {
  struct kernel_model model = {kernel, device, cluster,
                               cluster->verdict.basis == BASIS_EXACT ? kernel->replay : NULL,
                               .out = out};
  for (enum counter counter = 0; counter < COUNTER_COUNT; counter++)
    model.load[counter] = cluster->measured ? cluster->rates.own[counter] : NAN;
  model.was = model_load_time(&model);
  double left = rules[issue->rule].left(&model), median_ns = (double)cluster->durations->median_ns;
  if (!(left < 1) || median_ns <= FIXED_NS) return 0;
  issue->up_to |= model.up_to || is_concurrent(kernel->stats) || !cluster->measured;
  return model.up_to ? fmin(1 - left, 1 - FIXED_NS / 2 / median_ns)
                     : (1 - left) * (1 - FIXED_NS / median_ns);
}

struct issue kernel_rules_find_issue(const struct kernel *kernel, const struct device *device,
                                     FILE *out) {
  const struct cluster *leading = NULL, *end = kernel->clusters + kernel->cluster_count;
  for (const struct cluster *cluster = kernel->clusters; cluster < end; cluster++)
    if (cluster->verdict.budget == kernel->verdict.budget &&
        (!leading || cluster->durations->time_share > leading->durations->time_share))
      leading = cluster;
  if (!leading || kernel->function->communicates || device->sm_count < 1 || device->warp_size < 1 ||
      !config_blocks(kernel->config) || !config_threads(kernel->config))
    return (struct issue){0};
  bool on_tensor_cores =
      leading->verdict.resource && leading->verdict.resource->counter == COUNTER_TENSOR;
  for (size_t index = 0; index < COUNT_OF(rules); index++) {
    rule *left = rules[index].left;
    struct issue issue = {rules[index].kind, rules[index].heading, index,
                          .at_roof = left == rule_bandwidth_roof || left == rule_compute_roof,
                          .one_switch = kernel->function->library &&
                                        (left == rule_tensor_cores ||
                                         (left == rule_compute_roof && on_tensor_cores))};
    double saved = change_of(kernel, index) ? saved_in(kernel, device, leading, &issue, NULL) : 0;
    if (saved <= (issue.at_roof ? 0 : issue.up_to ? WORTH_TRYING : WORTH_SAVING)) continue;
    for (const struct cluster *cluster = kernel->clusters; cluster < end; cluster++)
      issue.saved += cluster->durations->time_share *
                     saved_in(kernel, device, cluster, &issue, cluster == leading ? out : NULL);
    if (out && kernel->function->library)
      fprintf(out, " It is from %s, and not worth rewriting.", kernel->function->library);
    if (out && *change_of(kernel, index)) fprintf(out, " %s", change_of(kernel, index));
    return issue;
  }
  return (struct issue){0};
}
