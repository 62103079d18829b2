// One change to a function helps all its configurations that have the same issue.
#include "analyzer/advice/kernel_findings.h"

#include "analyzer/advice/remedies.h"
#include "analyzer/advice/rules/kernel_rules.h"
#include "analyzer/kernels/groups.h"
#include "analyzer/model/format.h"

#include <stdlib.h>

// A change that saves less than this share of what it saves its kernels is held back by the rest.
#define HELD_BACK 0.5
// A kernel gets no finding of its own if a change to the model saves it this share of its time.
#define COVERED_BY_MODEL 0.25

// A proposal for one group of kernels, before the best are chosen.
struct candidate {
  int64_t group;
  struct group_key key;
  struct proposal proposal;
};

static bool write_issue(FILE *out, const struct results *results, const struct advice *advice,
                        const struct proposal *proposal) {
  const struct finding *finding = &proposal->finding;
  double interval_ns = own_ns(primary_interval(results)) - advice->simulation.tracing_ns;
  bool held_back = interval_ns - interval_ns / finding->speedup < HELD_BACK * proposal->saved_ns;
  // Whoever reads of the largest kernel's issue needs to know that it gains nothing.
  if (!proposal_is_worth_it(proposal) &&
      !(held_back && finding->kernel->function->symbol ==
                         results->rows.groups.items[0].heaviest->function->symbol))
    return false;
  fprintf(out, "%s %s of kernel time. ",
          proposal->count ? "With others of its kind, it takes" : "It takes",
          format_percent(proposal->total_ns / (double)results->totals.share_ns).text);
  kernel_rules_find_issue(finding->kernel, device_of(results, finding->kernel->config->device),
                          out);
  if (!strcmp(finding->kind, "tensor_cores"))
    remedies_write(out, results->operators.framework, REMEDY_TF32);
  if (held_back)
    fprintf(out,
            " But the program would still wait for other things, so a faster kernel gains %s "
            "until that changes.",
            proposal_is_worth_it(proposal) ? "little" : "nothing");
  return true;
}

struct diagnosis {
  const struct kernel_list *kernels;
  struct issue *issues; // by index in the list
};

// Kernels are grouped by issue and function, or by issue alone if one setting changes them all.
static struct group_key issue_key(const struct kernel *kernel, const void *context) {
  const struct diagnosis *diagnosis = context;
  const struct issue *issue = &diagnosis->issues[kernel - diagnosis->kernels->items];
  return (struct group_key){issue->kind && kernel->stats->primary.total_ns ? (int64_t)issue->rule
                                                                           : UNKNOWN,
                            issue->one_switch ? UNKNOWN : kernel->function->symbol};
}

static int compare_candidates(const void *left, const void *right) {
  const struct candidate *a = left, *b = right;
  return COMPARE(b->proposal.saved_ns, a->proposal.saved_ns) ?: COMPARE(a->key.major, b->key.major) ?: COMPARE(a->key.minor, b->key.minor);
}

static void rank_candidates(const struct diagnosis *diagnosis, const struct kernel_groups *groups,
                            struct candidate *candidates) {
  const struct kernel_list *kernels = diagnosis->kernels;
  for (size_t i = 0; i < groups->groups.count; i++) {
    const struct kernel_group *group = &groups->groups.items[i];
    const struct kernel *kernel = group->heaviest;
    const struct issue *issue = &diagnosis->issues[kernel - kernels->items];
    // NOLINTNEXTLINE(clang-analyzer-security.ArrayBound): there are no more groups than kernels.
    candidates[i] =
        (struct candidate){(int64_t)i,
                           issue_key(kernel, diagnosis),
                           {{issue->kind, issue->heading, kernel, .at_roof = issue->at_roof},
                            write_issue,
                            .total_ns = (double)group->share_ns}};
  }
  for (size_t i = 0; i < kernels->count; i++) {
    if (groups->group_of_kernel[i] == UNKNOWN) continue;
    const struct kernel *kernel = &kernels->items[i];
    struct proposal *proposal = &candidates[groups->group_of_kernel[i]].proposal;
    proposal->finding.up_to |= diagnosis->issues[i].up_to;
    proposal->count += kernel->function->symbol != proposal->finding.kernel->function->symbol;
    proposal->saved_ns += diagnosis->issues[i].saved * (double)kernel->stats->primary.total_ns;
  }
  array_sort(candidates, groups->groups.count, sizeof *candidates, compare_candidates);
}

bool kernel_findings_propose(struct advice *advice, const struct results *results) {
  const struct kernel_list *kernels = &results->kernels;
  struct diagnosis diagnosis = {kernels, calloc(kernels->count + 1, sizeof(struct issue))};
  struct candidate *candidates = calloc(kernels->count + 1, sizeof *candidates);
  for (size_t i = 0; diagnosis.issues && i < kernels->count; i++) {
    const struct kernel *kernel = &kernels->items[i];
    if (!(advice_saved_by_model(advice, kernel->config_id) >= COVERED_BY_MODEL))
      diagnosis.issues[i] =
          kernel_rules_find_issue(kernel, device_of(results, kernel->config->device), nullptr);
  }
  struct kernel_groups groups = {};
  bool proposed =
      diagnosis.issues && candidates && groups_build(kernels, issue_key, &diagnosis, &groups);
  if (proposed) rank_candidates(&diagnosis, &groups, candidates);
  double interval_ns = own_ns(primary_interval(results));
  for (size_t i = 0; proposed && i < groups.groups.count && advice->simulation.count < MAX_CHANGES;
       i++) {
    // Tracing may have stretched the interval, so this lets through some that will prove too small.
    if (i && speedup_from(interval_ns, 2 * candidates[i].proposal.saved_ns) < WORTH_DOING) break;
    struct change *change = advice_propose(advice, results, candidates[i].proposal, true);
    proposed = change;
    for (size_t k = 0; change && k < kernels->count; k++)
      if (groups.group_of_kernel[k] == candidates[i].group)
        change->saved[kernels->items[k].config_id] = (float)diagnosis.issues[k].saved;
  }
  groups_free(&groups);
  free(candidates);
  free(diagnosis.issues);
  return proposed;
}
