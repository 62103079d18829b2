// Predicts the gain of following all the advice that a report shows.
#ifndef ANALYZER_ADVICE_TOGETHER_H
#define ANALYZER_ADVICE_TOGETHER_H

#include "analyzer/advice/proposal.h"
#include "analyzer/timeline/events.h"

// The findings must be in their final order. `simulation` is the one that weighed each alone.
bool together_predict(const struct timeline *timeline, const struct results *results,
                      const struct simulation *simulation, struct findings *findings,
                      struct error *error);

#endif
