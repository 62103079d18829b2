// The passes of a diff, in order: steps, matching, the rest of each analysis, totals and the gate.
#include "analyzer/compare/compare.h"

#include "analyzer/analyze.h"
#include "analyzer/compare/ci_gate.h"
#include "analyzer/compare/match.h"
#include "analyzer/compare/match_phases.h"
#include "analyzer/compare/slower_lines.h"
#include "analyzer/compare/totals.h"
#include "analyzer/kernels/groups.h"
#include "analyzer/phases/plan.h"

#include <stdlib.h>

static int place_of_group(const struct phase_plan *plan, int group) {
  for (size_t place = 0; place < plan->phase_count; place++)
    if (plan->phases[place].group == group) return (int)place;
  return UNKNOWN;
}

// Lists the phases that both runs have, by falling time in BASE, and then those of only one.
static void list_phases(const struct stepped_run runs[SIDE_COUNT], struct comparison *comparison) {
  for (int pass = 0; pass < 3; pass++) {
    enum side side = pass == 2 ? NEW : BASE;
    const struct phase_plan *plan = &comparison->sides[side].results->plan,
                            *other = &comparison->sides[!side].results->plan;
    for (size_t place = 0; place < plan->phase_count; place++) {
      int partner = place_of_group(other, runs[side].partners[plan->phases[place].group]);
      if ((partner == UNKNOWN) != (pass > 0)) continue;
      struct phase_change *phase = &comparison->phases[comparison->phase_count++];
      phase->name = plan->phases[place].name;
      phase->places[side] = (int)place, phase->places[!side] = partner;
      phase->steps[side] = (double)plan->phases[place].steps;
      phase->steps[!side] = partner == UNKNOWN ? 0 : (double)other->phases[partner].steps;
    }
  }
}

struct numbering {
  const struct catalog *catalog;
  const size_t *numbers;
};

static struct group_key number_key(const struct kernel *kernel, const void *context) {
  const struct numbering *numbering = context;
  return (struct group_key){
      (int64_t)numbering->numbers[kernel->function - numbering->catalog->functions.items]};
}

static bool find_heaviest(struct comparison *comparison, enum side side, const size_t *numbers) {
  const struct results *results = comparison->sides[side].results;
  const struct numbering numbering = {&results->catalog, numbers};
  struct kernel_groups groups;
  bool built = groups_build(&results->kernels, number_key, &numbering, &groups);
  for (size_t i = 0; built && i < groups.groups.count; i++) {
    const struct kernel *heaviest = groups.groups.items[i].heaviest;
    comparison->functions.items[number_key(heaviest, &numbering).major].heaviest[side] = heaviest;
  }
  groups_free(&groups);
  return built;
}

static bool analyze_both(const struct compare_input *input, struct results *results[SIDE_COUNT],
                         struct stepped_run runs[SIDE_COUNT], size_t *numbers[SIDE_COUNT],
                         struct comparison *comparison, struct error *error) {
  for (enum side side = 0; side < SIDE_COUNT; side++) {
    if (!analyze_steps(input->readers[side], input->range, results[side], &runs[side].segmentation,
                       &runs[side].roles, error))
      return error_about(error, input->names[side]);
    runs[side].numbers = numbers[side] =
        calloc(results[side]->catalog.functions.count + 1, sizeof(size_t));
    if (!numbers[side]) return FAIL_MEMORY(error);
  }
  if (!match_functions(comparison, numbers) || !match_phases(runs, comparison))
    return FAIL_MEMORY(error);
  for (enum side side = 0; side < SIDE_COUNT; side++) {
    if (!plan_make(&results[side]->catalog, &runs[side].segmentation, &runs[side].roles,
                   match_common_steps(runs, side), &results[side]->plan))
      return FAIL_MEMORY(error);
    if (!analyze_rest(input->readers[side], (struct analysis_options){input->range},
                      &(struct function_numbers){numbers[side], comparison->functions.count},
                      results[side], error))
      return error_about(error, input->names[side]);
    if (!find_heaviest(comparison, side, numbers[side])) return FAIL_MEMORY(error);
  }
  list_phases(runs, comparison);
  return true;
}

bool compare(const struct compare_input *input, struct results *results[SIDE_COUNT],
             struct comparison *comparison, struct error *error) {
  *comparison = (struct comparison){{{results[BASE]}, {results[NEW]}}};
  struct stepped_run runs[SIDE_COUNT] = {};
  size_t *numbers[SIDE_COUNT] = {};
  bool done = analyze_both(input, results, runs, numbers, comparison, error) &&
              ((totals_compare(comparison) && slower_lines_find(comparison)) || FAIL_MEMORY(error));
  if (done) gate_judge(comparison, input->limit);
  for (enum side side = 0; side < SIDE_COUNT; side++) {
    segmentation_free(&runs[side].segmentation);
    free(numbers[side]);
  }
  return done;
}

void compare_free(struct comparison *comparison) { free(comparison->functions.items); }
