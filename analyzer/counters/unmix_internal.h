// The state that the two fits of unmixing share: which sources ran in which PM samples, and the
// rates fitted so far.
#ifndef ANALYZER_COUNTERS_UNMIX_INTERNAL_H
#define ANALYZER_COUNTERS_UNMIX_INTERNAL_H

#include "analyzer/counters/samples.h"

// The part of one sample in which one source ran.
struct overlap {
  size_t sample, source;
  double ns, work_ns; // its length, and how long that work takes at the source's usual pace
  double progress_ns; // starts as `work_ns`, and is refined from this sample's own counts
};

struct mixture {
  const struct sample_record *samples;
  size_t source_count;
  ARRAY(struct overlap) overlaps; // grouped by sample
  double *fitted;                 // for each counter, a rate for each source
  bool concurrent[MAX_SOURCES];   // by source
};

// Returns whether the counter counts work done, such as instructions or bytes. The others count
// time, or slots that a stalled warp occupies too.
static inline bool counts_work(enum counter counter) {
  return (counter >= COUNTER_ISSUE && counter <= COUNTER_WRITE_BYTES) ||
         counter >= COUNTER_FIRST_ACCESS;
}

static inline double length_ns(const struct sample_record *sample) {
  return (double)(sample->end_ns - sample->start_ns);
}

// Returns a sample's count in a form that can be summed, or NaN if it is missing. A share of peak
// becomes the equivalent number of nanoseconds at the peak.
static inline double amount(const struct sample_record *sample, enum counter counter) {
  if (sample->counters[counter] == UNKNOWN) return NAN;
  return (double)sample->counters[counter] *
         (counter < COUNTER_FIRST_AMOUNT ? length_ns(sample) / SHARE_ONE : 1);
}

// Iterates over the overlaps one sample at a time, setting [*first, *end) to those of the next
// sample. `*end` must start as nullptr. Returns false after the last sample.
static inline bool next_sample(const struct mixture *mixture, struct overlap **first,
                               struct overlap **end) {
  if (!mixture->overlaps.items) return false;
  const struct overlap *last = mixture->overlaps.items + mixture->overlaps.count;
  *first = *end ?: mixture->overlaps.items;
  for (*end = *first; *end < last && (*end)->sample == (*first)->sample;) ++*end;
  return *first < last;
}

#endif
