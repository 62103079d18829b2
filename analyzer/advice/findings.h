// Says what to do next, and what each change would gain.
#ifndef ANALYZER_ADVICE_FINDINGS_H
#define ANALYZER_ADVICE_FINDINGS_H

#include "analyzer/timeline/events.h"

// Reads all other results. The findings point into them, and need findings_free even after a
// failure.
bool findings_make(const struct timeline *timeline, const struct results *results,
                   struct findings *findings, struct error *error);
void findings_free(struct findings *findings);

#endif
