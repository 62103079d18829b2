// The rules for a narrower type of number, and for products whose sizes miss the tensor cores.
#include "analyzer/advice/models/model_rules.h"

#include "analyzer/advice/remedies.h"
#include "analyzer/chips/chips.h"
#include "analyzer/kernels/thresholds.h"
#include "analyzer/model/statistics.h"
#include "analyzer/operators/operands.h"

// Mixed precision leaves the parameters and some activations wide, so it saves the kernels between
// the products less than half of their time.
#define SAVED_BETWEEN_PRODUCTS 0.40
// It converts about a sixth of a product's wide data: that reads it, and writes half as much.
#define CONVERTED_BYTES 0.25
enum { ALIGNMENT = 8 };

double tuned_ns(const struct results *results, const struct kernel_part *part, enum precision pipe,
                double reachable, double flops, double bytes) {
  const struct gpu *gpu = &results->catalog.gpus.items[part->function->device];
  double pipe_ns = flops / (reachable * gpu->peak_gflops[pipe]),
         dram_ns =
             bytes / (chip_assumptions(gpu->device)->reachable_memory * gpu->peak_dram_gb_per_s);
  return part_calls(part) * (smooth_maximum(pipe_ns, dram_ns, BUDGETS_SHARPNESS) + LAUNCH_NS);
}

// Returns 0 if that is not known.
static double number_bytes_of(const struct kernel_part *part) {
  if (isnan(part->model->number_bytes)) return part->function->number_bytes;
  return part->model->is_float ? part->model->number_bytes : 0;
}

static double above_launches_ns(const struct kernel_part *part) {
  return fmax((double)part->of.kernel_ns - LAUNCH_NS * (double)part->of.launches, 0);
}

// TF32 runs at half the rate of 16 bits, on data of twice the size.
static double saved_in_product(const struct results *results, const struct kernel_part *part) {
  const struct gpu *gpu = &results->catalog.gpus.items[part->function->device];
  const struct chip_measurements *reachable = chip_assumptions(gpu->device);
  const struct operator_model *model = part->model;
  double saved_ns = above_launches_ns(part) / 2,
         converting_ns =
             part_calls(part) * CONVERTED_BYTES * model->dram_ns / reachable->reachable_memory;
  if (part->function->lacks_tensor_cores || part->family == FAMILY_ATTENTION) {
    double narrow_ns = tuned_ns(results, part, PRECISION_TENSOR_FP16,
                                part->family == FAMILY_ATTENTION ? reachable->reachable_attention
                                                                 : reachable->reachable_tensor,
                                model->flops, model->bytes / 2);
    saved_ns = isnan(narrow_ns) ? above_launches_ns(part) *
                                      (1 - 1 / fmax(chip_of(gpu->device)->max_tf32_gain, 2))
                                : fmax((double)part->of.kernel_ns - narrow_ns, 0);
  }
  return saved_ns - (part->family == FAMILY_PRODUCTS && converting_ns > 0 ? converting_ns : 0);
}

// PyTorch's autocast keeps softmax and the normalisation of layers in FP32.
static double saved_by_16_bits(const struct results *results, const struct kernel_part *part) {
  bool in_pytorch = results->operators.framework == FRAMEWORK_PYTORCH;
  double bytes = number_bytes_of(part);
  if (is_multiplying(part->family))
    return bytes == 4 || (bytes == 0 && !in_pytorch) ? saved_in_product(results, part) : 0;
  if (part->family >= FAMILY_OPTIMIZER) return 0;
  const char *name = (part->site ? part->site->use->name : nullptr) ?: part->function->name;
  if (in_pytorch && (bytes != 4 || part->family == FAMILY_SOFTMAX || part->family == FAMILY_OTHER ||
                     (part->family == FAMILY_NORMALISATION && !strstr(name, "batch_norm") &&
                      !strstr(name, "bn_"))))
    return 0;
  return SAVED_BETWEEN_PRODUCTS * above_launches_ns(part);
}

// The proposal's `count` becomes the width of the numbers, in bytes.
bool rule_lower_precision(const struct results *results, double *saved_ns,
                          struct proposal *proposal) {
  const struct operator_results *operators = &results->operators;
  double narrow_ns = 0, single_ns = 0, plain_ns = 0, double_ns = 0, all_ns = 0;
  for (size_t i = 0; i < operators->parts.count; i++) {
    const struct kernel_part *part = &operators->parts.items[i];
    double kernel_ns = (double)part->of.kernel_ns, bytes = number_bytes_of(part);
    all_ns += kernel_ns;
    if (bytes == 8 && part->function->library) double_ns += kernel_ns;
    if (!is_multiplying(part->family) || bytes == 0) continue;
    *(bytes == 4 ? &single_ns : &narrow_ns) += kernel_ns;
    if (bytes == 4 && part->function->lacks_tensor_cores) plain_ns += kernel_ns;
  }
  const struct device *device = device_of(results, results->plan.device);
  bool is_double = 2 * double_ns > all_ns && operators->framework != FRAMEWORK_JAX,
       is_single = single_ns > narrow_ns && operators->framework != FRAMEWORK_CUPY &&
                   device->compute_major >= 7;
  for (size_t i = 0; i < operators->parts.count; i++) {
    const struct kernel_part *part = &operators->parts.items[i];
    if (!part->function->library || part->function->communicates) continue;
    saved_ns[i] = is_double   ? (number_bytes_of(part) == 8) * above_launches_ns(part) / 2
                  : is_single ? saved_by_16_bits(results, part)
                              : 0;
  }
  proposal->count = is_double ? 8 : 4;
  proposal->total_ns = is_double ? double_ns : single_ns;
  if (is_double) proposal->finding.heading = "compute in single precision";
  // TF32 is a smaller change with a smaller gain, so the figure is then a bound for both.
  if (!is_double && 2 * plain_ns > single_ns && chip_of(device)->max_tf32_gain > 0)
    proposal->finding =
        (struct finding){"tensor_cores", "use the tensor cores, in 16 bits or TF32", .up_to = true};
  return true;
}

bool write_lower_precision(FILE *out, const struct results *results, const struct advice *,
                           const struct proposal *proposal) {
  enum framework framework = results->operators.framework;
  bool is_plain = !strcmp(proposal->finding.kind, "tensor_cores");
  fprintf(out, "%s %s of kernel time%s. If the accuracy allows, use %s.",
          proposal->count == 8 ? "Work in FP64 takes" : "Multiplying 32-bit matrices takes",
          proposal_evidence(results, proposal).text,
          is_plain ? ", and leaves the tensor cores idle" : "",
          proposal->count == 8 ? "FP32" : "16 bits");
  remedies_write(out, framework,
                 proposal->count == 8                                           ? REMEDY_FP32
                 : device_of(results, results->plan.device)->compute_major >= 8 ? REMEDY_BF16
                                                                                : REMEDY_FP16);
  if (!is_plain) return true;
  fputs(" TF32 gains less, but changes no types.", out);
  remedies_write(out, framework, REMEDY_TF32);
  return true;
}

// Returns the largest size of the last two axes of a product's inputs that is not aligned, or 0.
static double unaligned_size(const struct kernel_part *part) {
  struct operands operands;
  double largest = 0;
  if (!operands_parse(part->site->use->inputs, 0, &operands)) return 0;
  for (size_t i = 0; i < operands.count; i++)
    for (size_t axis = 1; axis <= 2; axis++) {
      double size = operand_size_from_end(&operands.of[i], axis);
      if (size > ALIGNMENT && fmod(size, ALIGNMENT) != 0) largest = fmax(largest, size);
    }
  return largest;
}

// The library's choice of kernel shows that the sizes matter. The proposal's `count` becomes the
// size to pad in the product that gains most.
bool rule_alignment(const struct results *results, double *saved_ns, struct proposal *proposal) {
  double most_ns = 0;
  for (size_t i = 0; i < results->operators.parts.count; i++) {
    const struct kernel_part *part = &results->operators.parts.items[i];
    const struct operator_model *model = part->model;
    if (part->family != FAMILY_PRODUCTS || !part->function->is_unaligned ||
        model->pipe != PRECISION_TENSOR_FP16 || isnan(model->flops))
      continue;
    double size = unaligned_size(part),
           reachable =
               chip_assumptions(device_of(results, part->function->device))->reachable_tensor,
           aligned_ns = tuned_ns(results, part, model->pipe, reachable, model->flops, model->bytes);
    if (size == 0 || size > TRACE_MAX_SIZE || !(aligned_ns < (double)part->of.kernel_ns)) continue;
    saved_ns[i] = (double)part->of.kernel_ns - aligned_ns;
    proposal->total_ns += (double)part->of.kernel_ns;
    if (saved_ns[i] > most_ns) most_ns = saved_ns[i], proposal->count = (size_t)size;
  }
  return true;
}

bool write_alignment(FILE *out, const struct results *results, const struct advice *,
                     const struct proposal *proposal) {
  fprintf(out,
          "Matrix products with a size that is no multiple of %d run on slow kernels, and take %s "
          "of kernel time. Pad the size %zu to %zu, and ignore the extra results.",
          ALIGNMENT, proposal_evidence(results, proposal).text, proposal->count,
          roundup(proposal->count, ALIGNMENT));
  return true;
}
