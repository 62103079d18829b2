// One device's counter samples, and the GPU operations that ran during them.
#ifndef ANALYZER_COUNTERS_SAMPLES_H
#define ANALYZER_COUNTERS_SAMPLES_H

#include "analyzer/model/results.h"

// The sources of operations that are not kernels.
enum { SOURCE_HOST_COPY = -1, SOURCE_DEVICE_COPY = -2 };

struct operation {
  int64_t start_ns, end_ns;
  int64_t source; // a configuration's id, or one of the above
  int64_t blocks; // UNKNOWN for a copy that the SMs may do
  // These are set with the source.
  double pace; // how many times as fast as its source usually does it works
  bool crowded;
};

// All zeroes is a valid start.
struct sampled {
  ARRAY(struct sample_record) samples; // in order, and never overlapping
  ARRAY(struct operation) operations;  // by rising start
  size_t cursor;
};

void sampled_free(struct sampled *sampled);

// Give all samples first, then all operations, each by rising start. False when memory runs out.
bool sampled_add_sample(struct sampled *sampled, const struct sample_record *sample);
bool sampled_add_operation(struct sampled *sampled, const struct operation *operation);

// Counters cover the whole device. This drops each burst in which the SMs did work that none of the
// recorded operations explains, and returns how many that was.
size_t sampled_drop_foreign(struct sampled *sampled);

#endif
