// Simulates the primary interval as it would run without tracing, and after each of some changes.
// The host and the GPU wait for each other, so a change gains only what both of them allow.
#ifndef ANALYZER_ADVICE_SIMULATE_GPU_H
#define ANALYZER_ADVICE_SIMULATE_GPU_H

#include "analyzer/advice/simulation.h"
#include "analyzer/timeline/events.h"

bool simulate(const struct timeline *timeline, const struct results *results,
              struct simulation *simulation, struct error *error);

#endif
