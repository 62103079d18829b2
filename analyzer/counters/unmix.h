// Unmixes PM samples. A sample covers the whole GPU and may overlap several operations, so this
// estimates a separate rate for each source of the counts.
#ifndef ANALYZER_COUNTERS_UNMIX_H
#define ANALYZER_COUNTERS_UNMIX_H

#include "analyzer/counters/samples.h"

// An interval in which one source ran. A source is one unknown of the fit, such as a duration
// cluster, a slice of one, or a kind of copy.
struct source_span {
  int64_t start_ns, end_ns;
  int64_t source;  // source 0 is for copies to and from the host, which barely load the device
  double pace;     // its speed in this interval, relative to its source's usual speed
  bool concurrent; // whether its source mostly runs beside other kernels
};

struct unmix_input {
  const struct sample_record *samples; // in order, and never overlapping
  size_t sample_count;
  const struct source_span *spans; // by rising start
  size_t span_count;
  size_t source_count; // at most MAX_SOURCES
};

// Fills in the rates of each source, except for `slices_seen`. Returns false when memory runs out.
bool unmix(const struct unmix_input *input, struct rates *rates);

#endif
