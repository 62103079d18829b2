// The table of rules about a model. A finding's lines are those whose kernels gain most.
#include "analyzer/advice/models/model_findings.h"

#include "analyzer/advice/models/model_rules.h"

#include <stdlib.h>

static const struct {
  const char *kind, *heading;
  model_rule *apply;
  proposal_writer *write;
  bool needs_framework;
} rules[] = {
    {"lower_precision", "compute in 16 bits", rule_lower_precision, write_lower_precision, true},
    {"unfused_attention", "use fused attention", rule_unfused_attention, write_unfused_attention},
    {"fusion", "fuse the chains of element-wise work", rule_chains, write_chains, true},
    {"unfused_optimizer", "use a fused optimizer", rule_unfused_optimizer, write_unfused_optimizer},
    {"layout_conversions", "put the channels last", rule_layout, write_layout},
    {"unaligned_shapes", "pad the matrices to multiples of 8", rule_alignment, write_alignment},
};

// `line_ns` has room for each line.
static bool propose(struct advice *advice, const struct results *results, struct proposal proposal,
                    const double *saved_ns, double *line_ns) {
  const struct kernel_part *parts = results->operators.parts.items;
  size_t count = results->operators.parts.count;
  memset(line_ns, 0, results->sites.lines.count * sizeof *line_ns);
  for (size_t i = 0; i < count; i++) {
    proposal.saved_ns += saved_ns[i];
    if (parts[i].site && line_index(parts[i].site->line) != UNKNOWN)
      line_ns[parts[i].site->line->index] += saved_ns[i];
  }
  if (!(proposal.saved_ns > WORTH_SAVING * (double)results->totals.primary.total_ns)) return true;
  finding_lines_choose_by(&proposal.finding, &results->sites, line_ns);
  struct change *change = advice_propose(advice, results, proposal, true);
  for (size_t i = 0; change && i < count; i++)
    if (saved_ns[i] != 0)
      change->saved[parts[i].of.config_id] +=
          (float)(saved_ns[i] /
                  (double)results->launch_stats[parts[i].of.config_id].primary.total_ns);
  return change;
}

// --kernel asks for advice on some kernels alone.
bool model_findings_propose(struct advice *advice, const struct results *results) {
  size_t count = results->operators.parts.count;
  double *saved_ns = calloc(count + 1, sizeof *saved_ns),
         *line_ns = calloc(results->sites.lines.count + 1, sizeof *line_ns);
  bool proposed = saved_ns && line_ns;
  for (size_t i = 0; proposed && !results->kernels.filtered && i < COUNT_OF(rules); i++) {
    if (rules[i].needs_framework && !results->operators.framework) continue;
    struct proposal proposal = {
        {rules[i].kind, rules[i].heading}, rules[i].write, .is_of_model = true};
    memset(saved_ns, 0, count * sizeof *saved_ns);
    proposed = rules[i].apply(results, saved_ns, &proposal) &&
               propose(advice, results, proposal, saved_ns, line_ns);
  }
  free(saved_ns);
  free(line_ns);
  return proposed;
}
