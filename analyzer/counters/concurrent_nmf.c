// Kernels in a crowd hold each other up by turns, so none keeps one pace, and least squares puts
// the difference down to whichever else is there. What a kernel does keep is its mix: so much DRAM
// to so many instructions. So this fits, in turn, each kernel's mix and its progress in each
// sample.
//
// A count strays in proportion to its size, so a sample in which a pipe is idle says far more than
// one in which it is busy. The steps weigh them so, and never turn anything negative: they are
// those of a non-negative factorisation under the Itakura-Saito divergence.
#include "analyzer/counters/concurrent_nmf.h"

#include <stdlib.h>

#define NOISE 0.02            // of a peak
#define USUAL_PACE_WEIGHT 0.1 // beside one counter's; it settles what the counters leave open
// The first steps hold each kernel to its usual pace, until its mix has taken shape.
enum { MIX_STEPS = 5, ALL_STEPS = 15 };

// A step multiplies a value by the ratio of these.
struct pull {
  double up, down;
};

struct refining {
  struct mixture *mixture;
  double noise[COUNTER_COUNT]; // for each nanosecond; 0 for a counter that is left alone
  struct pull rates[][COUNTER_COUNT];
};

static double *rate_of(const struct mixture *mixture, enum counter counter, size_t source) {
  return &mixture->fitted[counter * mixture->source_count + source];
}

// For each unit that is expected of a counter in this sample.
static void weigh_sample(const struct refining *refining, const struct overlap *first,
                         const struct overlap *end, struct pull pulls[COUNTER_COUNT]) {
  const struct sample_record *sample = &refining->mixture->samples[first->sample];
  for (enum counter counter = 0; counter < COUNTER_COUNT; counter++) {
    double expected = refining->noise[counter] * length_ns(sample),
           measured = amount(sample, counter) + expected;
    pulls[counter] = (struct pull){0};
    if (expected == 0 || isnan(measured)) continue;
    for (const struct overlap *a = first; a < end; a++)
      expected += *rate_of(refining->mixture, counter, a->source) * a->progress_ns;
    pulls[counter] = (struct pull){measured / (expected * expected), 1 / expected};
  }
}

static void step_progress(const struct mixture *mixture, struct overlap *overlap,
                          const struct pull pulls[COUNTER_COUNT]) {
  struct pull pull = {USUAL_PACE_WEIGHT / overlap->progress_ns,
                      USUAL_PACE_WEIGHT / overlap->work_ns};
  for (enum counter counter = 0; counter < COUNTER_COUNT; counter++) {
    pull.up += *rate_of(mixture, counter, overlap->source) * pulls[counter].up;
    pull.down += *rate_of(mixture, counter, overlap->source) * pulls[counter].down;
  }
  overlap->progress_ns *= pull.up / pull.down;
}

static bool has_concurrent(const struct mixture *mixture, const struct overlap *first,
                           const struct overlap *end) {
  while (first < end && !mixture->concurrent[first->source]) first++;
  return first < end;
}

static void step(struct refining *refining, bool with_progress) {
  struct mixture *mixture = refining->mixture;
  memset(refining->rates, 0, mixture->source_count * sizeof *refining->rates);
  for (struct overlap *first, *end = NULL; next_sample(mixture, &first, &end);) {
    if (!has_concurrent(mixture, first, end)) continue;
    struct pull pulls[COUNTER_COUNT];
    weigh_sample(refining, first, end, pulls);
    for (struct overlap *a = first; with_progress && a < end; a++)
      if (mixture->concurrent[a->source]) step_progress(mixture, a, pulls);
    if (with_progress) weigh_sample(refining, first, end, pulls);
    for (const struct overlap *a = first; a < end; a++)
      for (enum counter counter = 0; counter < COUNTER_COUNT; counter++) {
        double weight = a->progress_ns * length_ns(&mixture->samples[a->sample]);
        refining->rates[a->source][counter].up += weight * pulls[counter].up;
        refining->rates[a->source][counter].down += weight * pulls[counter].down;
      }
  }
  for (size_t source = 0; source < mixture->source_count; source++)
    for (enum counter counter = 0; mixture->concurrent[source] && counter < COUNTER_COUNT;
         counter++) {
      const struct pull *pull = &refining->rates[source][counter];
      if (pull->down > 0) *rate_of(mixture, counter, source) *= pull->up / pull->down;
    }
}

// An amount has no peak here, so the highest of any sample stands for it.
static void find_noise(struct refining *refining) {
  const struct mixture *mixture = refining->mixture;
  for (struct overlap *first, *end = NULL; next_sample(mixture, &first, &end);) {
    const struct sample_record *sample = &mixture->samples[first->sample];
    double bytes = amount(sample, COUNTER_READ_BYTES) + amount(sample, COUNTER_WRITE_BYTES);
    for (enum counter counter = 0; counter < COUNTER_COUNT; counter++)
      if (counts_work(counter))
        refining->noise[counter] =
            fmax(refining->noise[counter],
                 NOISE * (counter < COUNTER_FIRST_AMOUNT ? 1 : bytes / length_ns(sample)));
  }
}

bool concurrent_nmf_refine(struct mixture *mixture) {
  if (!memchr(mixture->concurrent, true, mixture->source_count)) return true;
  struct refining *refining =
      calloc(1, sizeof *refining + mixture->source_count * sizeof *refining->rates);
  if (!refining) return false;
  refining->mixture = mixture;
  find_noise(refining);
  // A rate of 0 could never grow.
  for (size_t source = 0; source < mixture->source_count; source++)
    for (enum counter counter = 0; mixture->concurrent[source] && counter < COUNTER_COUNT;
         counter++)
      *rate_of(mixture, counter, source) =
          fmax(*rate_of(mixture, counter, source), refining->noise[counter] / 10);
  for (int steps = 0; steps < ALL_STEPS; steps++) step(refining, steps >= MIX_STEPS);
  free(refining);
  return true;
}
