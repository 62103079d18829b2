// Says what to do next, with what each step would gain.
#ifndef ANALYZER_ADVICE_FINDINGS_H
#define ANALYZER_ADVICE_FINDINGS_H

#include "analyzer/model/results.h"
#include "schema/reader.h"

// Needs judged kernels that will not move again.
bool findings_make(struct reader *reader, struct results *results, struct error *error);

#endif
