// Which sources ran in which samples, and the rates that are fitted to them.
#ifndef ANALYZER_COUNTERS_UNMIX_INTERNAL_H
#define ANALYZER_COUNTERS_UNMIX_INTERNAL_H

#include "analyzer/counters/samples.h"

struct overlap {
  size_t sample, source;
  double ns, work_ns; // the second is at its source's usual pace
  double progress_ns; // the same, but going by what the counters show of this very sample
};

struct mixture {
  const struct sample_record *samples;
  size_t source_count;
  ARRAY(struct overlap) overlaps; // grouped by sample
  double *fitted;                 // for each counter, a rate for each source
  bool concurrent[MAX_SOURCES];
};

// Whether it counts work done. The rest count time, or places that a waiting warp also fills.
static inline bool counts_work(enum counter counter) {
  return counter >= COUNTER_ISSUE && counter <= COUNTER_WRITE_BYTES;
}

static inline double length_ns(const struct sample_record *sample) {
  return (double)(sample->end_ns - sample->start_ns);
}

// A share of peak counts as that many nanoseconds at the peak.
static inline double amount(const struct sample_record *sample, enum counter counter) {
  if (sample->counters[counter] == UNKNOWN) return NAN;
  return (double)sample->counters[counter] *
         (counter < COUNTER_FIRST_AMOUNT ? length_ns(sample) / SHARE_ONE : 1);
}

// Steps through the overlaps a sample at a time: each step covers [*first, *end).
static inline bool next_sample(const struct mixture *mixture, struct overlap **first,
                               struct overlap **end) {
  if (!mixture->overlaps.items) return false;
  const struct overlap *last = mixture->overlaps.items + mixture->overlaps.count;
  *first = *end ?: mixture->overlaps.items;
  for (*end = *first; *end < last && (*end)->sample == (*first)->sample;) ++*end;
  return *first < last;
}

#endif
