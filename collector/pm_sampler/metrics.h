// Chooses the hardware metric for each counter of a PM sample, on a given chip.
#ifndef COLLECTOR_PM_SAMPLER_METRICS_H
#define COLLECTOR_PM_SAMPLER_METRICS_H

#include "collector/cuda/metric_set.h"

struct metrics {
  struct metric_set set;
  enum counter counters[COUNTER_COUNT]; // for each of the set's names
};

// Chooses as many counters as fit in one pass. It needs no GPU. Free the set even if it fails.
bool metrics_choose(struct metrics *metrics, const char *chip, struct error *error);

// Fills in the sample's counters from one entry of a decoded image. Its start and end must already
// be set. Counters that were not chosen are UNKNOWN.
bool metrics_evaluate(struct metrics *metrics, const uint8_t *image, size_t image_size,
                      size_t entry, double peak_dram_gb_per_s, struct sample_record *sample,
                      struct error *error);

#endif
