// Refines the least-squares rates of concurrent kernels.
//
// Concurrent kernels slow each other down by varying amounts, so their speed changes from one PM
// sample to the next. Least squares assumes a constant speed, and blames the difference on
// whichever other kernel is in the sample. What does stay constant is the ratio between a kernel's
// counters, such as DRAM bytes per instruction. So this fit alternates between each kernel's rates
// and its progress in each sample.
//
// The noise in a count is proportional to its size, so a sample in which a pipe is idle says far
// more than one in which it is busy. The multiplicative updates of non-negative matrix
// factorisation under the Itakura-Saito divergence weight samples in that way, and never make a
// value negative.
#include "analyzer/counters/concurrent_nmf.h"

#include <stdlib.h>

// This share of a counter's peak is added to every count, so that a count of 0 has a finite weight.
#define NOISE_FLOOR 0.02
// The weight of the prior that a kernel ran at its usual pace, where one counter has a weight of 1.
// It decides the progress when the counters cannot.
#define USUAL_PACE_WEIGHT 0.1
// The first steps update only the rates, so that these have settled before the progress may vary.
enum { RATE_ONLY_STEPS = 5, ALL_STEPS = 15 };

// A multiplicative update: a step multiplies a value by numerator / denominator.
struct update {
  double numerator, denominator;
};

struct nmf {
  struct mixture *mixture;
  double noise[COUNTER_COUNT];          // per nanosecond; 0 for a counter that is not refined
  struct update rates[][COUNTER_COUNT]; // the pending update of each source's rates
};

static double *rate_of(const struct mixture *mixture, enum counter counter, size_t source) {
  return &mixture->fitted[counter * mixture->source_count + source];
}

// Computes each counter's update terms for one sample, per unit of the count that the fit expects.
static void sample_updates(const struct nmf *nmf, const struct overlap *first,
                           const struct overlap *end, struct update updates[COUNTER_COUNT]) {
  const struct sample_record *sample = &nmf->mixture->samples[first->sample];
  for (enum counter counter = 0; counter < COUNTER_COUNT; counter++) {
    double expected = nmf->noise[counter] * length_ns(sample),
           measured = amount(sample, counter) + expected;
    updates[counter] = (struct update){};
    if (expected == 0 || isnan(measured)) continue;
    for (const struct overlap *a = first; a < end; a++)
      expected += *rate_of(nmf->mixture, counter, a->source) * a->progress_ns;
    updates[counter] = (struct update){measured / (expected * expected), 1 / expected};
  }
}

// Moves a source's progress in one sample towards the value that best explains the sample's counts.
static void update_progress(const struct mixture *mixture, struct overlap *overlap,
                            const struct update updates[COUNTER_COUNT]) {
  struct update update = {USUAL_PACE_WEIGHT / overlap->progress_ns,
                          USUAL_PACE_WEIGHT / overlap->work_ns};
  for (enum counter counter = 0; counter < COUNTER_COUNT; counter++) {
    update.numerator += *rate_of(mixture, counter, overlap->source) * updates[counter].numerator;
    update.denominator +=
        *rate_of(mixture, counter, overlap->source) * updates[counter].denominator;
  }
  overlap->progress_ns *= update.numerator / update.denominator;
}

static bool has_concurrent(const struct mixture *mixture, const struct overlap *first,
                           const struct overlap *end) {
  while (first < end && !mixture->concurrent[first->source]) first++;
  return first < end;
}

// Makes one pass over the samples that hold a concurrent source, and then updates the rates.
static void step(struct nmf *nmf, bool with_progress) {
  struct mixture *mixture = nmf->mixture;
  memset(nmf->rates, 0, mixture->source_count * sizeof *nmf->rates);
  for (struct overlap *first, *end = nullptr; next_sample(mixture, &first, &end);) {
    if (!has_concurrent(mixture, first, end)) continue;
    struct update updates[COUNTER_COUNT];
    sample_updates(nmf, first, end, updates);
    for (struct overlap *a = first; with_progress && a < end; a++)
      if (mixture->concurrent[a->source]) update_progress(mixture, a, updates);
    if (with_progress) sample_updates(nmf, first, end, updates);
    for (const struct overlap *a = first; a < end; a++)
      for (enum counter counter = 0; counter < COUNTER_COUNT; counter++) {
        double weight = a->progress_ns * length_ns(&mixture->samples[a->sample]);
        nmf->rates[a->source][counter].numerator += weight * updates[counter].numerator;
        nmf->rates[a->source][counter].denominator += weight * updates[counter].denominator;
      }
  }
  for (size_t source = 0; source < mixture->source_count; source++)
    for (enum counter counter = 0; mixture->concurrent[source] && counter < COUNTER_COUNT;
         counter++) {
      const struct update *update = &nmf->rates[source][counter];
      if (update->denominator > 0)
        *rate_of(mixture, counter, source) *= update->numerator / update->denominator;
    }
}

// The peak of an absolute amount is not known here, so its highest rate in any sample is used. For
// the byte counters that is the rate of reads and writes together.
static void set_noise_floors(struct nmf *nmf) {
  const struct mixture *mixture = nmf->mixture;
  for (struct overlap *first, *end = nullptr; next_sample(mixture, &first, &end);) {
    const struct sample_record *sample = &mixture->samples[first->sample];
    double bytes = amount(sample, COUNTER_READ_BYTES) + amount(sample, COUNTER_WRITE_BYTES);
    for (enum counter counter = 0; counter < COUNTER_COUNT; counter++)
      if (counts_work(counter))
        nmf->noise[counter] = fmax(
            nmf->noise[counter], NOISE_FLOOR *
                                     (counter < COUNTER_FIRST_AMOUNT   ? length_ns(sample)
                                      : counter < COUNTER_FIRST_ACCESS ? bytes
                                                                       : amount(sample, counter)) /
                                     length_ns(sample));
  }
}

bool concurrent_nmf_refine(struct mixture *mixture) {
  if (!memchr(mixture->concurrent, true, mixture->source_count)) return true;
  struct nmf *nmf = calloc(1, sizeof *nmf + mixture->source_count * sizeof *nmf->rates);
  if (!nmf) return false;
  nmf->mixture = mixture;
  set_noise_floors(nmf);
  // Start every rate above 0, because a multiplicative update could never raise it from there.
  for (size_t source = 0; source < mixture->source_count; source++)
    for (enum counter counter = 0; mixture->concurrent[source] && counter < COUNTER_COUNT;
         counter++)
      *rate_of(mixture, counter, source) =
          fmax(*rate_of(mixture, counter, source), nmf->noise[counter] / 10);
  for (int steps = 0; steps < ALL_STEPS; steps++) step(nmf, steps >= RATE_ONLY_STEPS);
  free(nmf);
  return true;
}
