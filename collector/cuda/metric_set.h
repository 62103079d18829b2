// A set of hardware metrics, as CUPTI's host calls configure and evaluate it. They need no GPU.
#ifndef COLLECTOR_CUDA_METRIC_SET_H
#define COLLECTOR_CUDA_METRIC_SET_H

#include "collector/cuda/loader.h"

#define SHARE(base) base ".avg.pct_of_peak_sustained_elapsed"

// All zeroes is a valid start.
struct metric_set {
  const char *names[MAX_METRICS];
  size_t count;
  CUpti_Profiler_Host_Object *host;
  uint8_t *config;
  size_t config_size, passes;
};

// Creates a new host object, and keeps the names. A new one is needed after any failure, because a
// host object that has refused one name refuses all others.
bool metric_set_open(struct metric_set *set, CUpti_ProfilerType type, const char *chip,
                     struct error *error);
bool metric_set_configure(struct metric_set *set, struct error *error);
void metric_set_free(struct metric_set *set);

// Gives a value for each name, from one entry of a counter data image.
bool metric_set_evaluate(struct metric_set *set, const uint8_t *image, size_t image_size,
                         size_t entry, double *values, struct error *error);

#endif
