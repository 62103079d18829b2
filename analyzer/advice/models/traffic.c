// The rules for kernels that move data which need not be moved.
#include "analyzer/advice/models/model_rules.h"

#include "analyzer/advice/remedies.h"
#include "schema/frames.h"

// For each parameter, Adam's eight separate operators read or write 20 numbers, and a fused one 7.
#define SAVED_BY_FUSED_ADAM (1 - 7.0 / 20)

// A chain then takes about as long as its slowest kernel.
bool rule_chains(const struct results *results, double *saved_ns, struct proposal *proposal) {
  for (size_t i = 0; i < results->operators.parts.count; i++) {
    const struct kernel_part *part = &results->operators.parts.items[i];
    proposal->total_ns += saved_ns[i] = (double)part->of.chained_ns;
  }
  return true;
}

bool write_chains(FILE *out, const struct results *results, const struct advice *,
                  const struct proposal *proposal) {
  fprintf(
      out,
      "Element-wise kernels and reductions follow one another, and each passes its data through "
      "memory. Joining each such chain into one kernel would save %s of kernel time.",
      proposal_evidence(results, proposal).text);
  remedies_write(out, results->operators.framework, REMEDY_FUSION);
  return true;
}

bool rule_unfused_optimizer(const struct results *results, double *saved_ns,
                            struct proposal *proposal) {
  for (size_t i = 0; i < results->operators.parts.count; i++) {
    const struct kernel_part *part = &results->operators.parts.items[i];
    if (!part->site || !(part->site->within & WITHIN_UNFUSED_ADAM)) continue;
    proposal->total_ns += (double)part->of.kernel_ns;
    saved_ns[i] = SAVED_BY_FUSED_ADAM * (double)part->of.kernel_ns;
  }
  return true;
}

bool write_unfused_optimizer(FILE *out, const struct results *results, const struct advice *,
                             const struct proposal *proposal) {
  fprintf(out,
          "The optimizer goes over its state eight times a step, and takes %s of kernel time. Pass "
          "fused=True to torch.optim.Adam or AdamW, which then does so once.",
          proposal_evidence(results, proposal).text);
  return true;
}

bool rule_layout(const struct results *results, double *saved_ns, struct proposal *proposal) {
  for (size_t i = 0; i < results->operators.parts.count; i++) {
    const struct kernel_part *part = &results->operators.parts.items[i];
    if (part->function->converts_layout)
      proposal->total_ns += saved_ns[i] = (double)part->of.kernel_ns;
  }
  return true;
}

bool write_layout(FILE *out, const struct results *results, const struct advice *,
                  const struct proposal *proposal) {
  fprintf(out,
          "The tensor cores want the channels last, so cuDNN converts images before and after its "
          "convolutions. That takes %s of kernel time. Keep the images in that layout (NHWC).",
          proposal_evidence(results, proposal).text);
  remedies_write(out, results->operators.framework, REMEDY_CHANNELS_LAST);
  return true;
}
