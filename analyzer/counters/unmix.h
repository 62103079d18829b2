// Separates PM samples, each of which may cover several GPU operations, into a rate for each
// source.
#ifndef ANALYZER_COUNTERS_UNMIX_H
#define ANALYZER_COUNTERS_UNMIX_H

#include "analyzer/counters/samples.h"

// A stretch of time in which one source ran.
struct source_span {
  int64_t start_ns, end_ns;
  int64_t source;  // source 0 is for copies to and from the host, which barely touch the device
  double pace;     // how fast it worked, relative to its source's usual pace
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
