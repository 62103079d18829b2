// Attention that is not fused shows as a matrix of scores which both a softmax and a batched
// product work on. Everything else that works on a tensor of that shape goes away with it.
#include "analyzer/advice/models/model_rules.h"

#include "analyzer/advice/remedies.h"
#include "analyzer/chips/chips.h"
#include "schema/base/hashmap.h"

// Fused attention in FP32 splits each product into three of TF32, and is about as fast as plain
// FP32.
#define FP32_SLOWDOWN 10.0
// The backward pass of fused attention does five products, where the unfused one does four.
#define RECOMPUTING 1.25

static bool is_batched_product(const struct kernel_part *part) {
  return part->family == FAMILY_PRODUCTS && !isnan(part->model->flops) &&
         part->model->largest.elements > part->model->largest.longer * part->model->largest.shorter;
}

static bool has_shape(const struct hashmap *shapes, const struct kernel_part *part) {
  return part->model->largest.elements > 0 &&
         hashmap_find(shapes, &part->model->largest, sizeof part->model->largest) != UNKNOWN;
}

static bool add_shape(struct hashmap *shapes, const struct kernel_part *part) {
  return has_shape(shapes, part) ||
         hashmap_add(shapes, &part->model->largest, sizeof part->model->largest, 0);
}

// A trace does not show a causal mask, with which the fused kernel would do half as much.
static double fused_ns(const struct results *results, const struct kernel_part *part) {
  if (part->family != FAMILY_PRODUCTS) return 0;
  const struct operator_model *model = part->model;
  double reachable =
      chip_assumptions(device_of(results, part->function->device))->reachable_attention;
  return tuned_ns(results, part, PRECISION_TENSOR_FP16,
                  model->number_bytes > 2 ? reachable / FP32_SLOWDOWN : reachable,
                  model->flops * (part->site->use->backward ? RECOMPUTING : 1),
                  model->bytes - model->largest.elements * model->number_bytes);
}

// The proposal's `count` is 1 if the attention is that of the transformers package.
bool rule_unfused_attention(const struct results *results, double *saved_ns,
                            struct proposal *proposal) {
  const struct kernel_part *parts = results->operators.parts.items;
  size_t count = results->operators.parts.count;
  struct hashmap normalised = {}, scores = {};
  bool found = true;
  for (size_t i = 0; found && i < count; i++)
    if (parts[i].family == FAMILY_SOFTMAX && parts[i].model->largest.elements > 0)
      found = add_shape(&normalised, &parts[i]);
  for (size_t i = 0; found && i < count; i++)
    if (is_batched_product(&parts[i]) && has_shape(&normalised, &parts[i]))
      found = add_shape(&scores, &parts[i]);
  for (size_t i = 0; found && i < count; i++) {
    const struct kernel_part *part = &parts[i];
    if (!has_shape(&scores, part)) continue;
    double new_ns = fused_ns(results, part);
    saved_ns[i] = isnan(new_ns) ? 0 : (double)part->of.kernel_ns - new_ns;
    proposal->total_ns += (double)part->of.kernel_ns;
    const struct host_line *line = part->site->line;
    if (line && part->family == FAMILY_SOFTMAX)
      proposal->count = !strncmp(tables_string(results->tables, line->frame->file), "transformers/",
                                 strlen("transformers/"));
  }
  hashmap_clear(&normalised);
  hashmap_clear(&scores);
  return found;
}

bool write_unfused_attention(FILE *out, const struct results *results, const struct advice *,
                             const struct proposal *proposal) {
  fprintf(out,
          "The attention writes out its whole matrix of scores, and the work on that takes %s of "
          "kernel time. A fused kernel never stores it.",
          proposal_evidence(results, proposal).text);
  remedies_write(out, results->operators.framework, REMEDY_FUSED_ATTENTION);
  if (proposal->count)
    fputs(" For a model of transformers that supports it, pass attn_implementation=\"sdpa\".", out);
  return true;
}
