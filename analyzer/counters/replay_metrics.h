// Reads the metrics of deep mode's kernel replays, and converts them to the rates that verdicts
// use.
#ifndef ANALYZER_COUNTERS_REPLAY_METRICS_H
#define ANALYZER_COUNTERS_REPLAY_METRICS_H

#include "analyzer/model/kernel.h"

// Sets the replay of each configuration that has one. The caller must free those, even after a
// failure. Returns false when memory runs out.
bool replays_read(const struct tables *tables, struct catalog_config *configs);
// Returns the replayed launch's duration without the time that replaying added to it. `usual_ns` is
// the launch's duration when it is not replayed, and the correction never goes below that.
double replays_busy_ns(const struct replay_result *replay, double usual_ns);
// Fills in `rates` for one duration cluster from the kernel's replay. Returns false if there is no
// replay, or if its duration suggests that it did different work from the cluster's launches.
bool replays_rates(const struct kernel *kernel, const struct device *device,
                   const struct cluster *cluster, struct rates *rates);

#endif
