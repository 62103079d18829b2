// Names each phase by its marks, or else by what sets it apart from the others.
#ifndef ANALYZER_PHASES_PHASE_NAMES_H
#define ANALYZER_PHASES_PHASE_NAMES_H

#include "analyzer/phases/roles.h"

// Sets the name of each of the plan's phases. Returns false when memory runs out.
bool phase_names_choose(const struct catalog *catalog, const struct segmentation *segmentation,
                        const struct roles *roles, struct phase_plan *plan);

#endif
