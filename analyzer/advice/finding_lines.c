// The first line is always named, and a further one if it has a fair share of the cost.
#include "analyzer/advice/finding_lines.h"

#include <stdlib.h>

#define NOTABLE_SHARE 0.10

static int64_t cost_of(const struct site_costs *costs, enum line_cost cost) {
  switch (cost) {
  case COST_COMMUNICATION: return costs->communication_ns;
  case COST_COPIES: return costs->copy_ns;
  case COST_PAGEABLE_COPIES: return costs->pageable_ns;
  case COST_SYNCS: return costs->sync_ns;
  // A call that leaves the GPU idle costs its time as well as the host's.
  case COST_ALLOCATIONS: return costs->allocate_ns + costs->idle_ns[PART_IDLE_ALLOCATE];
  case COST_DISPATCH: return costs->idle_ns[PART_IDLE_LAUNCH];
  case COST_LOADING: return costs->idle_ns[PART_IDLE_LOAD];
  case COST_HOST_WORK: return costs->idle_ns[PART_IDLE_HOST];
  default: return costs->kernel_ns;
  }
}

static bool is_named(const struct finding *finding, const struct host_line *line) {
  for (size_t i = 0; i < MAX_FINDING_LINES; i++)
    if (finding->lines[i] == line) return true;
  return false;
}

static void choose_for_kernel(struct finding *finding, const struct kernel_uses *uses) {
  for (size_t i = 0, named = 0; i < MIN(uses->count, LISTED_USES) && named < MAX_FINDING_LINES;
       i++) {
    const struct host_line *line = uses->top[i].use->line;
    if (line && !is_named(finding, line) && (!named || uses->top[i].share >= NOTABLE_SHARE))
      finding->lines[named++] = line;
  }
}

void finding_lines_choose_by(struct finding *finding, const struct site_list *sites,
                             const double *costs) {
  double total = 0;
  for (size_t i = 0; i < sites->lines.count; i++) total += costs[i];
  for (size_t named = 0; named < MAX_FINDING_LINES; named++) {
    const struct host_line *best = nullptr;
    double most = named ? fmax(NOTABLE_SHARE * total, 0) : 0;
    for (size_t i = 0; i < sites->lines.count; i++)
      if (costs[i] > most && !is_named(finding, sites->lines.items[i]))
        most = costs[i], best = sites->lines.items[i];
    finding->lines[named] = best;
  }
}

bool finding_lines_choose(struct finding *finding, const struct site_list *sites,
                          enum line_cost cost) {
  if (!sites->lines.count) return true;
  if (finding->kernel) {
    choose_for_kernel(finding, &sites->uses_of_config[finding->kernel->config_id]);
    return true;
  }
  double *costs = calloc(sites->lines.count, sizeof *costs);
  if (!costs) return false;
  for (size_t i = 0; i < sites->lines.count; i++)
    costs[i] = (double)cost_of(&sites->lines.items[i]->costs, cost);
  finding_lines_choose_by(finding, sites, costs);
  free(costs);
  return true;
}
