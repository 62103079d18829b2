// What deep mode's replays say of each kernel.
#ifndef ANALYZER_COUNTERS_REPLAY_METRICS_H
#define ANALYZER_COUNTERS_REPLAY_METRICS_H

#include "analyzer/model/results.h"

// Sets the replay of each configuration that has one, for the caller to free even after a failure.
// Returns false when memory runs out.
bool replays_read(const struct tables *tables, struct catalog_config *configs);
// The replayed launch's duration, less what replay added to a launch that takes `usual_ns`.
double replays_busy_ns(const struct replay_result *replay, double usual_ns);
// The rates of a cluster's launches, if the replayed launch was one of their kind.
bool replays_rates(const struct kernel *kernel, const struct device *device,
                   const struct cluster *cluster, struct rates *rates);

#endif
