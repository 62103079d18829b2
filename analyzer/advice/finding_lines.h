// Chooses the lines of the host's code that a finding is about.
#ifndef ANALYZER_ADVICE_FINDING_LINES_H
#define ANALYZER_ADVICE_FINDING_LINES_H

#include "analyzer/model/results.h"

// What a finding about the whole program would reduce.
enum line_cost {
  COST_KERNELS,
  COST_COMMUNICATION,
  COST_COPIES,
  COST_PAGEABLE_COPIES,
  COST_SYNCS,
  COST_ALLOCATIONS,
  COST_DISPATCH,
  COST_LOADING,
  COST_HOST_WORK
};

// Sets the finding's lines. A finding about a kernel gets those that launch it, and any other those
// that have most of the cost. Returns false when memory runs out.
bool finding_lines_choose(struct finding *finding, const struct site_list *sites,
                          enum line_cost cost);
// Does the same with a cost for each of the list's `lines`.
void finding_lines_choose_by(struct finding *finding, const struct site_list *sites,
                             const double *costs);

#endif
