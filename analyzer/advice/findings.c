// Gathers the proposals, simulates them together, and keeps those that are worth a reader's time.
#include "analyzer/advice/findings.h"

#include "analyzer/advice/fusion.h"
#include "analyzer/advice/host_rules.h"
#include "analyzer/advice/kernel_findings.h"
#include "analyzer/advice/models/model_findings.h"
#include "analyzer/advice/program_rules.h"
#include "analyzer/advice/simulate_gpu.h"
#include "analyzer/advice/together.h"
#include "analyzer/chips/chips.h"

#include <stdlib.h>
#include <string.h>

// Removing waste is nearly as good as halving a kernel's work if it saves this share as much.
#define NEARLY_AS_GOOD 0.50
// A program is well tuned if kernels at a roof take this share of the primary interval.
#define WELL_TUNED 0.80

static bool add(struct findings *list, const struct results *results, const struct advice *advice,
                struct proposal *proposal) {
  struct finding *finding = &proposal->finding;
  if (proposal->is_of_model && !proposal_is_worth_it(proposal)) return true;
  if (!*finding->lines && !finding_lines_choose(finding, &results->sites, proposal->cost))
    return false;
  size_t size;
  FILE *out = open_memstream(&finding->text, &size);
  if (!out) return false;
  bool holds = proposal->write(out, results, advice, proposal);
  if (fclose(out) || (holds && !ARRAY_PUSH(list, *finding))) {
    free(finding->text);
    return false;
  }
  if (!holds) free(finding->text);
  return true;
}

static int compare_findings(const void *left, const void *right) {
  const struct finding *a = left, *b = right;
  return COMPARE(b->speedup, a->speedup) ?: strcmp(a->kind, b->kind) ?: COMPARE((uintptr_t)a->kernel, (uintptr_t)b->kernel);
}

static bool is_well_tuned(const struct results *results, double tracing_ns) {
  const struct interval *interval = primary_interval(results);
  double roof_ns = 0, all_ns = 0;
  for (const struct kernel *kernel = results->kernels.items;
       kernel < results->kernels.items + results->kernels.count; kernel++) {
    roof_ns += does_useful_work_at_a_roof(kernel) ? (double)kernel->stats->primary.total_ns : 0;
    all_ns += kernel->function->communicates ? 0 : (double)kernel->stats->primary.total_ns;
  }
  return !results->kernels.filtered &&
         roof_ns / all_ns * (double)interval->parts_ns[PART_KERNELS] >=
             WELL_TUNED * (own_ns(interval) - tracing_ns);
}

// Halving a kernel's work may not be possible, so it is never put ahead of waste whose removal is
// nearly as good.
static void put_waste_first(struct findings *list) {
  struct finding *findings = list->items;
  size_t waste = 0, kept = 0;
  while (waste < list->count && findings[waste].at_roof) waste++;
  if (waste == list->count) return;
  double saved = 1 - 1 / findings[waste].speedup;
  for (size_t i = 0; i < list->count; i++)
    if (i < waste && saved >= NEARLY_AS_GOOD * (1 - 1 / findings[i].speedup))
      free(findings[i].text);
    else
      findings[kept++] = findings[i];
  list->count = kept;
}

static bool conclude(struct findings *list, const struct results *results, struct advice *advice) {
  const struct simulation *simulation = &advice->simulation;
  for (size_t i = FIRST_CHANGE; i < simulation->count; i++) {
    struct finding *finding = &advice->proposals[i].finding;
    // What another profiler adds to each launch is not known.
    finding->up_to |= simulation->approximate || is_imported(results->run);
    finding->phases = simulation->changes[i].phases;
    finding->speedup = fmax(finding->speedup, simulation->changes[i].speedup);
  }
  for (size_t i = FIRST_CHANGE; i < simulation->count; i++)
    if (!add(list, results, advice, &advice->proposals[i])) return false;
  array_sort(list->items, list->count, sizeof(struct finding), compare_findings);
  put_waste_first(list);
  list->nothing_to_fix = is_well_tuned(results, simulation->tracing_ns);
  list->tracing_ns =
      chip_of(device_of(results, results->plan.device))->measured ? simulation->tracing_ns : NAN;
  for (size_t i = 0; i < list->count; i++) list->nothing_to_fix &= list->items[i].at_roof;
  return true;
}

bool findings_make(const struct timeline *timeline, const struct results *results,
                   struct findings *findings, struct error *error) {
  *findings = (struct findings){};
  if (!results->time.job[INTERVAL_GPU].span_ns) return true;
  struct advice advice = {.simulation.count = FIRST_CHANGE};
  bool made = ((program_rules_propose(&advice, results) && host_rules_propose(&advice, results) &&
                model_findings_propose(&advice, results) && fusion_propose(&advice, results) &&
                kernel_findings_propose(&advice, results)) ||
               FAIL_MEMORY(error)) &&
              simulate(timeline, results, &advice.simulation, error) &&
              (conclude(findings, results, &advice) || FAIL_MEMORY(error)) &&
              together_predict(timeline, results, &advice.simulation, findings, error);
  for (size_t i = 0; i < advice.simulation.count; i++) free(advice.simulation.changes[i].saved);
  return made;
}

void findings_free(struct findings *findings) {
  for (size_t i = 0; i < findings->count; i++) free(findings->items[i].text);
  free(findings->items);
}
