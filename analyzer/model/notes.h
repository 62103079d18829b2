// Says what was lost, refused or not measured, and how to get it.
#ifndef ANALYZER_MODEL_NOTES_H
#define ANALYZER_MODEL_NOTES_H

#include "analyzer/model/results.h"

// Also decides whether the results are complete, and sets the kernels' replay commands. False when
// memory runs out.
bool notes_make(struct results *results);

#endif
