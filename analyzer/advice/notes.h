// Says what was lost, refused or not measured, and how to get it.
#ifndef ANALYZER_ADVICE_NOTES_H
#define ANALYZER_ADVICE_NOTES_H

#include "analyzer/model/results.h"

// Reads the results up to the kernels. The notes need notes_free even after a failure.
// Returns false when memory runs out.
bool notes_make(const struct results *results, struct notes *notes);
void notes_free(struct notes *notes);

#endif
