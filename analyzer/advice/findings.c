// Gathers the proposals, has them forecast together, and keeps those that are worth a reader's
// time.
#include "analyzer/advice/findings.h"

#include "analyzer/advice/proposal.h"

#include <stdlib.h>
#include <string.h>

#define BOUND_MARGIN 0.30
#define NEARLY_AS_GOOD 0.50 // of the time that halving the work would save
#define WELL_TUNED 0.80     // of the window, in kernels at a roof

struct change *advice_propose(struct advice *advice, const struct results *results,
                              struct proposal proposal, bool changes_kernels) {
  struct change *change = &advice->forecast.changes[advice->forecast.count];
  advice->proposals[advice->forecast.count++] = proposal;
  if (changes_kernels)
    change->saved = calloc(results->tables->of[TABLE_CONFIGS].count + 1, sizeof *change->saved);
  return !changes_kernels || change->saved ? change : NULL;
}

static bool add(struct results *results, const struct advice *advice, struct proposal *proposal) {
  struct finding *finding = &proposal->finding;
  size_t size;
  FILE *out = open_memstream(&finding->text, &size);
  if (!out) return false;
  bool holds = proposal->write(out, results, advice, proposal);
  if (fclose(out) || (holds && !ARRAY_PUSH(&results->findings, *finding))) {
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

// A bound must hold in a run whose host is faster, too. Amdahl's limit needs no margin.
static double with_margin(const struct results *results, const struct finding *finding,
                          double speedup) {
  double bound = 1 + (speedup - 1) * (1 + BOUND_MARGIN);
  double limit = results->job[results->headline].amdahl_limit;
  if (finding->kernel && bound > limit) bound = fmax(limit, speedup);
  return finding->up_to ? bound : speedup;
}

static bool is_well_tuned(const struct results *results) {
  const struct window *window = &results->job[results->headline];
  double roof_ns = 0, all_ns = 0;
  for (const struct kernel *kernel = results->kernels.items;
       kernel < results->kernels.items + results->kernels.count; kernel++) {
    roof_ns += at_roof(kernel->verdict.budget) ? (double)kernel->headline_ns : 0;
    all_ns += kernel->function->communicates ? 0 : (double)kernel->headline_ns;
  }
  return !results->filtered && roof_ns / all_ns * (double)window->parts_ns[PART_KERNELS] >=
                                   WELL_TUNED * (own_ns(window) - results->tracing_ns);
}

// Halving a kernel's work may not be possible, so it is never put ahead of waste whose removal is
// nearly as good.
static void put_waste_first(struct results *results) {
  struct finding *findings = results->findings.items;
  size_t waste = 0, kept = 0;
  while (waste < results->findings.count && findings[waste].at_roof) waste++;
  if (waste == results->findings.count) return;
  double saved = 1 - 1 / findings[waste].speedup;
  for (size_t i = 0; i < results->findings.count; i++)
    if (i < waste && saved >= NEARLY_AS_GOOD * (1 - 1 / findings[i].speedup))
      free(findings[i].text);
    else
      findings[kept++] = findings[i];
  results->findings.count = kept;
}

static bool conclude(struct results *results, struct advice *advice) {
  const struct forecast *forecast = &advice->forecast;
  for (size_t i = FIRST_CHANGE; i < forecast->count; i++) {
    struct finding *finding = &advice->proposals[i].finding;
    // What another profiler adds to each launch is not known.
    finding->up_to |= forecast->tangled || is_imported(results->run);
    finding->speedup =
        fmax(finding->speedup, with_margin(results, finding, forecast->changes[i].speedup));
  }
  for (size_t i = FIRST_CHANGE; i < forecast->count; i++)
    if (!add(results, advice, &advice->proposals[i])) return false;
  array_sort(results->findings.items, results->findings.count, sizeof(struct finding),
             compare_findings);
  put_waste_first(results);
  results->nothing_to_fix = is_well_tuned(results);
  for (size_t i = 0; i < results->findings.count; i++)
    results->nothing_to_fix &= results->findings.items[i].at_roof;
  return true;
}

bool findings_make(struct reader *reader, struct results *results, struct error *error) {
  if (!results->job[WINDOW_GPU].span_ns) return true;
  struct advice advice = {.forecast.count = FIRST_CHANGE};
  bool made = ((advice_on_program(&advice, results) && advice_on_fusion(&advice, results) &&
                advice_on_kernels(&advice, results)) ||
               FAIL_MEMORY(error)) &&
              forecast_run(reader, results, &advice.forecast, error) &&
              (conclude(results, &advice) || FAIL_MEMORY(error));
  for (size_t i = 0; i < advice.forecast.count; i++) free(advice.forecast.changes[i].saved);
  return made;
}
