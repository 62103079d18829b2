// One change to a function helps all its configurations that have the same fault.
#include "analyzer/advice/proposal.h"

#include "analyzer/advice/kernel_rules.h"

#include <stdlib.h>

// A change that saves less than this share of what it saves its kernels is held back by the rest.
#define HELD_BACK 0.5

struct suspect {
  const struct kernel *kernel;
  struct fault fault;
  int64_t scope; // its function's symbol, or UNKNOWN if one switch changes them all
};

struct group {
  const struct suspect *first;
  struct proposal proposal;
};

static const struct device *device_of(const struct results *results, const struct kernel *kernel) {
  return results->devices.items[kernel->config->device].device;
}

static bool write_fault(FILE *out, const struct results *results, const struct advice *advice,
                        const struct proposal *proposal) {
  (void)advice;
  const struct finding *finding = &proposal->finding;
  double window_ns = own_ns(&results->job[results->headline]) - results->tracing_ns;
  bool held_back = window_ns - window_ns / finding->speedup < HELD_BACK * proposal->saved_ns;
  // Whoever reads of the largest kernel's fault needs to know that it gains nothing.
  if (!(finding->speedup >= WORTH_DOING) &&
      !(held_back &&
        finding->kernel->function->symbol == results->kernels.items[0].function->symbol))
    return false;
  fprintf(out, "%s %.0f%% of kernel time. ",
          proposal->count ? "With others of its kind, it takes" : "It takes",
          100 * proposal->total_ns / (double)results->kernel_ns);
  faults_find(finding->kernel, device_of(results, finding->kernel), out);
  if (held_back)
    fprintf(out,
            " But the program mostly waits for other things, so a faster kernel gains %s until "
            "that changes.",
            finding->speedup >= WORTH_DOING ? "little" : "nothing");
  return true;
}

static int compare_causes(const struct suspect *a, const struct suspect *b) {
  return COMPARE(a->fault.rule, b->fault.rule) ?: COMPARE(a->scope, b->scope);
}

static int compare_suspects(const void *left, const void *right) {
  const struct suspect *a = left, *b = right;
  return compare_causes(a, b) ?: COMPARE(b->kernel->headline_ns, a->kernel->headline_ns) ?: COMPARE(a->kernel, b->kernel);
}

static int compare_groups(const void *left, const void *right) {
  const struct group *a = left, *b = right;
  return COMPARE(b->proposal.saved_ns, a->proposal.saved_ns) ?: COMPARE(a->first, b->first);
}

static size_t find_suspects(const struct results *results, struct suspect *suspects) {
  size_t count = 0;
  for (const struct kernel *kernel = results->kernels.items;
       kernel < results->kernels.items + results->kernels.count; kernel++) {
    struct fault fault = faults_find(kernel, device_of(results, kernel), NULL);
    if (fault.kind && kernel->headline_ns)
      suspects[count++] =
          (struct suspect){kernel, fault, fault.one_switch ? UNKNOWN : kernel->function->symbol};
  }
  array_sort(suspects, count, sizeof *suspects, compare_suspects);
  return count;
}

static size_t find_groups(const struct suspect *suspects, const struct suspect *end,
                          struct group *groups) {
  size_t count = 0;
  for (const struct suspect *suspect = suspects; suspect < end; suspect++) {
    const struct kernel *kernel = suspect->kernel;
    if (!count || compare_causes(groups[count - 1].first, suspect))
      groups[count++] = (struct group){
          suspect, {{suspect->fault.kind, kernel, .at_roof = suspect->fault.at_roof}, write_fault}};
    struct proposal *proposal = &groups[count - 1].proposal;
    proposal->finding.up_to |= suspect->fault.up_to;
    proposal->count += kernel->function->symbol != proposal->finding.kernel->function->symbol;
    proposal->total_ns += (double)kernel->config->total_ns;
    proposal->saved_ns += suspect->fault.saved * (double)kernel->headline_ns;
  }
  array_sort(groups, count, sizeof *groups, compare_groups);
  return count;
}

bool advice_on_kernels(struct advice *advice, const struct results *results) {
  struct suspect *suspects = calloc(results->kernels.count + 1, sizeof *suspects);
  struct group *groups = calloc(results->kernels.count + 1, sizeof *groups);
  bool proposed = suspects && groups;
  const struct suspect *end = proposed ? suspects + find_suspects(results, suspects) : NULL;
  size_t count = proposed ? find_groups(suspects, end, groups) : 0;
  double window_ns = own_ns(&results->job[results->headline]);
  for (size_t i = 0; proposed && i < count && advice->forecast.count < MAX_CHANGES; i++) {
    // Tracing may have stretched the window, so this lets through some that will prove too small.
    if (i && speedup_from(window_ns, 2 * groups[i].proposal.saved_ns) < WORTH_DOING) break;
    struct change *change = advice_propose(advice, results, groups[i].proposal, true);
    proposed = change;
    for (const struct suspect *suspect = groups[i].first;
         change && suspect < end && !compare_causes(suspect, groups[i].first); suspect++)
      change->saved[config_id(results, suspect->kernel)] = (float)suspect->fault.saved;
  }
  free(groups);
  free(suspects);
  return proposed;
}
