// What deep mode's replays say of each kernel.
#ifndef ANALYZER_COUNTERS_REPLAY_METRICS_H
#define ANALYZER_COUNTERS_REPLAY_METRICS_H

#include "analyzer/model/results.h"

// Needs the kernels in the order of their configurations' ids. False when memory runs out.
bool replays_attach(struct results *results);
// The replayed launch's duration, less what replay added to a launch that takes `usual_ns`.
double replays_busy_ns(const struct replay_result *replay, double usual_ns);
// The rates of a band's launches, if the replayed launch was one of their kind.
bool replays_rates(const struct kernel *kernel, const struct device *device,
                   const struct band *band, struct rates *rates);

#endif
