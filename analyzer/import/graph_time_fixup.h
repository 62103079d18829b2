// Ends each capture window before any graph launch whose times CUPTI may have corrupted.
//
// If a CUDA graph is launched again after tracing is turned off, it keeps writing its kernels' end
// times into the records of its last traced launch, until CUPTI has read them. The start times stay
// correct.
#ifndef ANALYZER_IMPORT_GRAPH_TIME_FIXUP_H
#define ANALYZER_IMPORT_GRAPH_TIME_FIXUP_H

#include "schema/reader.h"

// Takes ownership of the reader. Returns the same reader if nothing needs cutting, a reader of a
// corrected copy if something does, or nullptr on failure. If `reader` is nullptr, so is the
// result.
struct reader *fix_graph_times(struct reader *reader, struct error *error);

#endif
