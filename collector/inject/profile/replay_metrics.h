// The hardware metrics behind each quantity that a replay measures.
#ifndef COLLECTOR_INJECT_PROFILE_REPLAY_METRICS_H
#define COLLECTOR_INJECT_PROFILE_REPLAY_METRICS_H

#include "collector/cuda/metric_set.h"

struct replay_metric {
  const char *quantity, *name;
  double weight;
  bool fallback; // it is used only if no earlier row gave the quantity
};

// All zeroes is a valid start.
struct replay_metrics {
  struct metric_set set; // its first metric is the duration
  const struct replay_metric *rows[MAX_METRICS];
};

// Chooses every metric that the chip has. It needs no GPU. Free the set even if it fails.
bool replay_metrics_choose(struct replay_metrics *metrics, const char *chip, struct error *error);

#endif
