// A trace does not say which launches are from one call, so the calls are counted from the
// launches.
#include "analyzer/operators/operator_models.h"

#include "analyzer/operators/operator_table.h"
#include "schema/frames.h"

#include <stdlib.h>

// A kernel with this share of its operator's time is taken to run in every call.
#define MAJOR_KERNEL 0.10
// PyTorch halves an element-wise call until the offsets into its tensors fit into 31 bits.
#define LARGEST_OFFSET 2147483648.0

static const struct operator_model unmodelled = {
    NAN, NAN, NAN, .number_bytes = NAN, .pipe_ns = NAN, NAN, NAN, NAN, NAN};

static const struct operator_use *use_of(const struct kernel_part *part) {
  return part->site ? part->site->use : nullptr;
}

static int compare_parts(const void *left, const void *right) {
  const struct kernel_part *a = left, *b = right;
  return COMPARE((uintptr_t)use_of(a), (uintptr_t)use_of(b)) ?: COMPARE(a->of.config_id, b->of.config_id) ?: COMPARE(a->of.site, b->of.site) ?: COMPARE(a->of.place, b->of.place);
}

static bool add_part(const struct results *results, struct operator_results *operators,
                     struct site_launches launches) {
  const struct function *function = results->catalog.configs.items[launches.config_id].function;
  const struct site_entry *site =
      launches.site == UNKNOWN ? nullptr : &results->sites.sites.items[launches.site];
  bool optimizes = site && site->within & WITHIN_OPTIMIZER && !function->communicates;
  return launches.launches <= 0 ||
         ARRAY_PUSH(&operators->parts,
                    (struct kernel_part){launches, function, site, &unmodelled,
                                         optimizes ? FAMILY_OPTIMIZER : function->family});
}

// Only a trace without sites has no launches in its site list.
static bool list_parts(const struct results *results, struct operator_results *operators) {
  const struct site_list *sites = &results->sites;
  bool listed = true;
  for (size_t i = 0; listed && i < sites->launches.count; i++)
    listed = add_part(results, operators, sites->launches.items[i]);
  for (size_t id = 0; listed && !sites->sites.count && id < results->catalog.configs.count; id++) {
    const struct launch_totals *primary = &results->launch_stats[id].primary;
    listed = add_part(
        results, operators,
        (struct site_launches){(int64_t)id, UNKNOWN, 0, primary->launches, primary->total_ns});
  }
  array_sort(operators->parts.items, operators->parts.count, sizeof(struct kernel_part),
             compare_parts);
  return listed;
}

// The parts of one use, by configuration.
struct use_parts {
  struct kernel_part *first, *end;
};

// What the configurations of one use have in common.
struct use_launches {
  const struct kernel_part *heaviest; // of those that convert no layout, if there are any
  double heaviest_launches, main_ns;
  double multiplying, all;     // launches
  double fewest, fewest_major; // launches of any one configuration
};

static struct use_launches count_launches(struct use_parts parts) {
  struct use_launches counts = {parts.first, .fewest = NAN, .fewest_major = NAN};
  double all_ns = (double)use_of(parts.first)->costs.kernel_ns, heaviest_ns = -1;
  for (const struct kernel_part *part = parts.first, *next = part; part < parts.end; part = next) {
    double launches = 0, kernel_ns = 0;
    for (; next < parts.end && next->of.config_id == part->of.config_id; next++)
      launches += (double)next->of.launches, kernel_ns += (double)next->of.kernel_ns;
    counts.all += launches;
    counts.fewest = fmin(counts.fewest, launches);
    if (part->function->family == FAMILY_PRODUCTS && part->function->task)
      counts.multiplying += launches;
    if (part->function->converts_layout) continue;
    counts.main_ns += kernel_ns;
    if (kernel_ns >= MAJOR_KERNEL * all_ns)
      counts.fewest_major = fmin(counts.fewest_major, launches);
    if (kernel_ns > heaviest_ns)
      heaviest_ns = kernel_ns, counts.heaviest = part, counts.heaviest_launches = launches;
  }
  return counts;
}

static double pieces_of_a_call(const struct operator_row *row, const struct operands *operands,
                               struct work work) {
  double bytes = work.result_elements * work.main->number_bytes;
  if (row->family == FAMILY_SOFTMAX || row->family == FAMILY_OTHER) return 1;
  if (row->formula == formula_copy && operands->count > 1)
    bytes = fmax(bytes, operand_bytes(&operands->of[1]));
  return bytes > LARGEST_OFFSET ? exp2(ceil(log2(bytes / LARGEST_OFFSET))) : 1;
}

// Returns NaN if the operator's row does not tell.
static double count_calls(const struct operator_row *row, struct use_launches counts,
                          double pieces) {
  if (row->call_shape == IN_PIECES) return counts.fewest;
  if (row->call_shape == SEVERAL_KERNELS) return counts.fewest_major;
  if (row->family == FAMILY_PRODUCTS) return counts.multiplying > 0 ? counts.multiplying : NAN;
  return ceil(counts.all / pieces);
}

// Where a kernel's name does not rule out the tensor cores, their peak is assumed. That is the
// higher one, so a wrong guess cannot put the kernel at a roof.
static enum precision pipe_of(const struct operator_model *model, const struct function *function,
                              const struct gpu *gpu) {
  enum precision plain = model->number_bytes == 8 ? PRECISION_FP64 : PRECISION_FP32,
                 tensor = model->number_bytes == 8   ? PRECISION_TENSOR_FP64
                          : model->number_bytes == 4 ? PRECISION_TENSOR_TF32
                          : model->number_bytes == 2 ? PRECISION_TENSOR_FP16
                          : model->is_float          ? PRECISION_TENSOR_FP8
                                                     : PRECISION_TENSOR_INT8;
  bool is_absent = model->number_bytes >= 4 && isnan(gpu->peak_gflops[tensor]) &&
                   !isnan(gpu->peak_gflops[PRECISION_TENSOR_FP16]);
  return !model->multiplies || function->lacks_tensor_cores || is_absent ? plain : tensor;
}

// The nearer roof is known only if both are, but arithmetic does not limit the other families.
static void find_roofs(struct operator_model *model, const struct function *function,
                       const struct gpu *gpu, double kernel_ns) {
  model->pipe = pipe_of(model, function, gpu);
  model->pipe_ns = model->flops / gpu->peak_gflops[model->pipe];
  model->dram_ns = model->bytes / gpu->peak_dram_gb_per_s;
  if (isnan(model->dram_ns) || (model->multiplies && isnan(model->pipe_ns))) return;
  model->share_of_roof = call_at_roof_ns(model) * model->calls / kernel_ns;
}

static struct extent extent_of(double elements, double rows, double columns) {
  return (struct extent){elements, fmax(rows, columns), fmin(rows, columns)};
}

// Only a product's result can be larger than all its inputs.
static struct extent largest_extent(const struct operator_row *row, const struct operands *operands,
                                    struct work work) {
  struct extent largest = {};
  for (const struct operand *input = operands->of; input < operands->of + operands->count; input++)
    if (input->elements > largest.elements)
      largest = extent_of(input->elements, operand_size_from_end(input, 2),
                          operand_size_from_end(input, 1));
  if (row->family == FAMILY_PRODUCTS && work.result_elements > largest.elements)
    return extent_of(work.result_elements, operand_size_from_end(work.main, 2),
                     operand_size_from_end(work.main + 1, 1));
  return largest;
}

static double known(double amount) { return amount >= 0 && isfinite(amount) ? amount : NAN; }

static struct operator_model model_use(const struct results *results, struct use_parts parts,
                                       const struct operator_row *row) {
  const struct operator_use *use = use_of(parts.first);
  struct use_launches counts = count_launches(parts);
  const struct function *function = counts.heaviest->function;
  struct operator_model model = unmodelled;
  model.main_ns = counts.main_ns;
  model.calls = counts.heaviest_launches > 0 ? counts.heaviest_launches : counts.fewest;
  struct operands operands;
  // Complex numbers have formulas of their own.
  if (!row || !row->formula || !operands_parse(use->inputs, function->number_bytes, &operands) ||
      *use->inputs == 'c')
    return model;
  struct work work = row->formula(&operands, row->terms);
  if (!work.main) return model;
  double calls = count_calls(row, counts, pieces_of_a_call(row, &operands, work));
  if (calls > 0) model.calls = calls;
  model.flops = known(work.flops), model.bytes = known(work.bytes);
  model.largest = largest_extent(row, &operands, work);
  model.number_bytes = work.main->number_bytes, model.is_float = work.main->is_float;
  model.multiplies = is_multiplying(row->family);
  find_roofs(&model, function, &results->catalog.gpus.items[function->device],
             (double)use->costs.kernel_ns);
  return model;
}

// A kernel keeps a family that its operator could not tell.
static void join_parts(struct use_parts parts, const struct operator_row *row,
                       const struct operator_model *model) {
  for (struct kernel_part *part = parts.first; part < parts.end; part++) {
    part->model = model;
    if (row && row->family != FAMILY_OTHER && !part->function->converts_layout &&
        part->family != FAMILY_OPTIMIZER && part->family != FAMILY_COMMUNICATION)
      part->family = row->family;
  }
}

bool operator_models_build(const struct results *results, struct operator_results *operators) {
  size_t use_count = results->sites.all_uses.count;
  *operators = (struct operator_results){.models = calloc(use_count + 1, sizeof unmodelled)};
  if (!operators->models || !list_parts(results, operators)) return false;
  for (size_t i = 0; i < use_count; i++) operators->models[i] = unmodelled;
  for (size_t first = 0, end = 0; first < operators->parts.count; first = end) {
    struct kernel_part *items = operators->parts.items;
    const struct operator_use *use = use_of(&items[first]);
    while (end < operators->parts.count && use_of(&items[end]) == use) end++;
    if (!use || !use->name) continue;
    const struct operator_row *row = operator_table_find(use->name);
    struct use_parts parts = {items + first, items + end};
    struct operator_model *model = &operators->models[use - results->sites.all_uses.items];
    *model = model_use(results, parts, row);
    join_parts(parts, row, model);
  }
  return true;
}

void operator_models_free(struct operator_results *operators) {
  free(operators->models);
  free(operators->parts.items);
}
