// An operator's work is shared among its parts in proportion to their time.
#include "analyzer/operators/operator_totals.h"

#include "schema/frames.h"

#include <stdlib.h>
#include <string.h>

// A phase has no total of operations if this share of its multiplying time lacks shapes, or if this
// share of all its kernel time is of no known family and so may multiply too.
#define UNCOUNTED_PRODUCTS 0.02
#define UNKNOWN_KERNELS 0.10

// A configuration may serve several shapes, so this takes the cluster that is most like the part.
static double dram_gb_per_s(const struct kernel *kernel, const struct kernel_part *part) {
  double mean_ns = (double)part->of.kernel_ns / (double)part->of.launches, rate = NAN,
         nearest_ns = INFINITY;
  for (size_t i = 0; kernel && i < kernel->cluster_count; i++) {
    const struct cluster *cluster = &kernel->clusters[i];
    double distance_ns = fabs((double)cluster->durations->median_ns - mean_ns);
    if (distance_ns >= nearest_ns) continue;
    nearest_ns = distance_ns;
    rate = cluster->measured
               ? cluster->rates.own[COUNTER_READ_BYTES] + cluster->rates.own[COUNTER_WRITE_BYTES]
               : NAN;
  }
  return rate;
}

static bool count_moved_bytes(const struct results *results, struct operator_results *operators) {
  const struct kernel **kernels =
      calloc(results->catalog.configs.count + 1, sizeof(struct kernel *));
  if (!kernels) return false;
  for (size_t i = 0; i < results->kernels.all_count; i++)
    kernels[results->kernels.items[i].config_id] = &results->kernels.items[i];
  for (size_t i = 0; i < operators->parts.count; i++) {
    const struct kernel_part *part = &operators->parts.items[i];
    if (isnan(part->model->calls)) continue;
    struct operator_model *model = &operators->models[part->model - operators->models];
    if (!i || part[-1].model != model) model->moved_bytes = 0;
    model->moved_bytes += dram_gb_per_s(kernels[part->of.config_id], part) *
                          (double)part->of.kernel_ns / model->calls;
  }
  free(kernels);
  return true;
}

struct family_sums {
  double kernel_ns;
  double roofed_ns, at_roof_ns; // of the operators that have a roof: as it is, and at that roof
  double counted_ns, needed_bytes, moved_bytes; // of those that have both amounts
};

static void add_to_family(struct family_sums *sums, const struct kernel_part *part) {
  const struct operator_model *model = part->model;
  double kernel_ns = (double)part->of.kernel_ns, calls = part_calls(part);
  sums->kernel_ns += kernel_ns;
  if (!(calls > 0)) return;
  if (!isnan(model->share_of_roof)) {
    sums->roofed_ns += kernel_ns;
    sums->at_roof_ns += fmin(calls * call_at_roof_ns(model), kernel_ns);
  }
  if (!isnan(model->bytes + model->moved_bytes)) {
    sums->counted_ns += kernel_ns;
    sums->needed_bytes += calls * model->bytes, sums->moved_bytes += calls * model->moved_bytes;
  }
}

static int compare_families(const void *left, const void *right) {
  const struct family_total *a = left, *b = right;
  return COMPARE(b->kernel_ns, a->kernel_ns) ?: COMPARE(a->family, b->family);
}

static void add_up_families(struct operator_results *operators) {
  struct family_sums all[FAMILY_COUNT] = {};
  double modelled_ns = 0, computing_ns = 0;
  for (size_t i = 0; i < operators->parts.count; i++) {
    const struct kernel_part *part = &operators->parts.items[i];
    add_to_family(&all[part->family], part);
    if (part->family == FAMILY_COMMUNICATION) continue;
    computing_ns += (double)part->of.kernel_ns;
    if (!isnan(part->model->bytes)) modelled_ns += (double)part->of.kernel_ns;
  }
  operators->modelled_share = modelled_ns > 0 ? modelled_ns / computing_ns : NAN;
  for (enum family family = 0; family < FAMILY_COUNT; family++) {
    const struct family_sums *sums = &all[family];
    if (sums->kernel_ns > 0)
      operators->families[operators->family_count++] = (struct family_total){
          family, llround(sums->kernel_ns),
          2 * sums->roofed_ns > sums->kernel_ns ? sums->at_roof_ns / sums->roofed_ns : NAN,
          2 * sums->counted_ns > sums->kernel_ns ? sums->moved_bytes / sums->needed_bytes : NAN};
  }
  array_sort(operators->families, operators->family_count, sizeof *operators->families,
             compare_families);
}

static void add_up_phases(const struct results *results, struct operator_results *operators) {
  struct {
    double flops, at_peak_ns, all_ns, unknown_ns, multiplying_ns, uncounted_ns;
  } sums[MAX_PHASES] = {};
  for (size_t i = 0; i < operators->parts.count; i++) {
    const struct kernel_part *part = &operators->parts.items[i];
    typeof(*sums) *sum = &sums[part->of.place];
    double kernel_ns = (double)part->of.kernel_ns, flops = part_calls(part) * part->model->flops;
    sum->all_ns += kernel_ns;
    if (part->family == FAMILY_OTHER) sum->unknown_ns += kernel_ns;
    if (!is_multiplying(part->family)) continue;
    sum->multiplying_ns += kernel_ns;
    if (isnan(flops))
      sum->uncounted_ns += kernel_ns;
    else
      sum->flops += flops, sum->at_peak_ns += part_calls(part) * part->model->pipe_ns;
  }
  for (size_t place = 0; place < results->plan.phase_count; place++) {
    const typeof(*sums) *sum = &sums[place];
    double gpus_ns = own_ns(&results->time.phases[place].job) * (double)results->catalog.gpus.count;
    bool is_known = sum->uncounted_ns < UNCOUNTED_PRODUCTS * sum->multiplying_ns &&
                    sum->unknown_ns < UNKNOWN_KERNELS * sum->all_ns;
    operators->phases[place] =
        is_known ? (struct phase_arithmetic){sum->flops / (double)results->plan.phases[place].steps,
                                             sum->at_peak_ns / gpus_ns}
                 : (struct phase_arithmetic){NAN, NAN};
  }
}

static enum framework framework_of_part(const struct kernel_part *part) {
  const char *library = part->function->library ?: "",
             *name = (part->site ? part->site->use->name : nullptr) ?: "";
  unsigned within = part->site ? part->site->within : 0;
  if (!strcmp(library, "CuPy")) return FRAMEWORK_CUPY;
  if (!strcmp(library, "XLA") || within & WITHIN_JAX) return FRAMEWORK_JAX;
  if (!strcmp(library, "PyTorch") || within & WITHIN_PYTORCH ||
      !strncmp(name, "aten::", strlen("aten::")))
    return FRAMEWORK_PYTORCH;
  return FRAMEWORK_NONE;
}

// Kernels of cuBLAS and the like serve every framework, so they do not count against one.
static enum framework find_framework(const struct results *results,
                                     const struct operator_results *operators) {
  double kernel_ns[FRAMEWORK_COUNT] = {};
  for (size_t i = 0; i < operators->parts.count; i++)
    kernel_ns[framework_of_part(&operators->parts.items[i])] +=
        (double)operators->parts.items[i].of.kernel_ns;
  enum framework most = FRAMEWORK_NONE;
  kernel_ns[FRAMEWORK_NONE] = 0;
  for (enum framework framework = 0; framework < FRAMEWORK_COUNT; framework++)
    if (kernel_ns[framework] > kernel_ns[most]) most = framework;
  return has_mode(results->run, MODE_PYTORCH) ? FRAMEWORK_PYTORCH : most;
}

bool operator_totals_add_up(const struct results *results, struct operator_results *operators) {
  if (!count_moved_bytes(results, operators)) return false;
  add_up_families(operators);
  add_up_phases(results, operators);
  operators->framework = find_framework(results, operators);
  return true;
}
