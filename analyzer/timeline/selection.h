// Gives the kernels the totals of the launches that are inside the chosen NVTX range.
#ifndef ANALYZER_TIMELINE_SELECTION_H
#define ANALYZER_TIMELINE_SELECTION_H

#include "analyzer/timeline/events.h"

// Needs the catalog. Counter samples saw the other launches too, so each kernel gets a twin that
// stands for those: at its configuration's id plus the number of configurations.
bool restrict_totals(struct reader *reader, struct results *results, struct error *error);

#endif
