// Ends each window before any graph launch whose times CUPTI may have spoilt.
//
// A graph that is launched again once tracing is off goes on writing its kernels' end times into
// the records of its last traced launch, until CUPTI has read those. Their starts stay true.
#ifndef ANALYZER_IMPORT_GRAPH_TIME_FIXUP_H
#define ANALYZER_IMPORT_GRAPH_TIME_FIXUP_H

#include "schema/reader.h"

// Takes the reader over. Returns it, or else that of a working copy. NULL is passed on.
struct reader *fix_graph_times(struct reader *reader, struct error *error);

#endif
