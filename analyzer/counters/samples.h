// The PM samples of a trace, and the GPU operations that ran during them.
#ifndef ANALYZER_COUNTERS_SAMPLES_H
#define ANALYZER_COUNTERS_SAMPLES_H

#include "analyzer/timeline/events.h"

// A source is one unknown of the unmixing. Its work grows with the cube of this limit.
enum { MAX_SOURCES = 1024 };
// These stand in for the configuration of an operation that is not a kernel.
enum { HOST_COPY = -1, DEVICE_COPY = -2 };

struct sampled_operation {
  int64_t start_ns, end_ns;
  int64_t config_id;    // or one of the above
  int64_t blocks;       // UNKNOWN for a copy that may run on the SMs
  int64_t sample_ns;    // the length of the samples that saw it
  bool inside;          // the range that --range selects
  bool is_first_launch; // of its configuration
};

struct device_samples {
  ARRAY(struct sample_record) samples;        // in order, and never overlapping
  ARRAY(struct sampled_operation) operations; // in order of start, but for the waits of kernels
  size_t cursor;                              // the first sample that a later operation can touch
  unsigned counters;                          // a bit for each counter that any sample has
};

// All zeroes is a valid start.
struct pm_samples {
  struct device_samples devices[MAX_TRACE_DEVICES];
  bool *has_launched; // by configuration id
  struct sampling_summary summary;
};

// Call these three in order, the second for each GPU operation by rising start.
bool pm_samples_read(const struct timeline *timeline, struct pm_samples *samples,
                     struct error *error);
bool pm_samples_add_operation(struct pm_samples *samples, const struct catalog *catalog,
                              const struct event *operation, struct error *error);
// Counters cover the whole device, so this drops each burst of samples in which the SMs did work
// that no recorded operation explains.
void pm_samples_finish(struct pm_samples *samples);

void pm_samples_free(struct pm_samples *samples);

#endif
