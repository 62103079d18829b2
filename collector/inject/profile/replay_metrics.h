// The hardware metrics behind each quantity that a replay measures. docs/trace-format.md lists
// them.
#ifndef COLLECTOR_INJECT_PROFILE_REPLAY_METRICS_H
#define COLLECTOR_INJECT_PROFILE_REPLAY_METRICS_H

#include "collector/cuda/metric_set.h"

struct replay_metric {
  const char *quantity, *name;
  double weight;
  bool fallback; // it is taken only if no row before it gave the quantity
};

// All zeroes is a valid start.
struct replay_metrics {
  struct metric_set set; // the first is the duration
  const struct replay_metric *rows[MAX_METRICS];
};

// Takes every metric that the chip has. Needs no GPU. The set must be freed either way.
bool replay_metrics_choose(struct replay_metrics *metrics, const char *chip, struct error *error);

#endif
