// Splits each PM sample's counts among the sources that ran during it.
//
// A count is modelled as the sum of each source's rate times its overlap with the sample, and
// non-negative least squares fits the rates. Each sample's real count is then divided in the fitted
// proportions, which keeps the totals right for a kernel whose speed changes as it runs.
#include "analyzer/counters/unmix.h"

#include "analyzer/counters/concurrent_nmf.h"
#include "analyzer/counters/nnls.h"

#include <math.h>
#include <stdlib.h>

// The assumed variation of a kernel's share of peak from one sample to the next. The uncertainty of
// a source's rates comes from this variation in the sources that share its samples.
#define SAMPLE_VARIATION 0.1
// The fit has a prior that host copies use no resource. It weighs as much as this many samples.
#define HOST_COPY_PRIOR_SAMPLES 10
// No GPU runs this many operations during one sample. If a trace claims more, that sample and all
// later ones are ignored.
enum { MAX_OPERATIONS_AT_ONCE = 4096 };

// Lists how long each source ran in each sample. `overlap_slots` holds the index of each source's
// latest overlap plus 1, so that several spans of one source in a sample share an entry.
static bool find_overlaps(struct mixture *mixture, const struct unmix_input *input) {
  const struct source_span *running[MAX_OPERATIONS_AT_ONCE];
  size_t running_count = 0, next = 0, overlap_slots[MAX_SOURCES] = {};
  for (size_t s = 0; s < input->sample_count; s++) {
    const struct sample_record *sample = &input->samples[s];
    for (; next < input->span_count && input->spans[next].start_ns < sample->end_ns; next++) {
      if (input->spans[next].end_ns <= sample->start_ns) continue;
      if (running_count == MAX_OPERATIONS_AT_ONCE) return true;
      running[running_count++] = &input->spans[next];
    }
    size_t first = mixture->overlaps.count, still_running = 0;
    for (size_t r = 0; r < running_count; r++) {
      const struct source_span *operation = running[r];
      size_t source = (size_t)operation->source;
      if (operation->end_ns > sample->end_ns) running[still_running++] = operation;
      int64_t ns =
          overlap_ns(operation->start_ns, operation->end_ns, sample->start_ns, sample->end_ns);
      if (!ns) continue;
      if (overlap_slots[source] <= first) {
        if (!ARRAY_PUSH(&mixture->overlaps, (struct overlap){s, source})) return false;
        overlap_slots[source] = mixture->overlaps.count;
      }
      struct overlap *overlap = &mixture->overlaps.items[overlap_slots[source] - 1];
      overlap->ns += (double)ns;
      overlap->progress_ns = overlap->work_ns += (double)ns * operation->pace;
      mixture->concurrent[source] |= operation->concurrent;
    }
    running_count = still_running;
  }
  return true;
}

// Builds the normal equations: the Gram matrix, and each counter's right-hand side in `fitted`.
// Each sample is weighted by the inverse of its length, which makes each rate a mean over time.
static void build_normal_equations(const struct mixture *mixture, double *gram,
                                   struct rates *rates) {
  size_t count = mixture->source_count;
  double host_copy_prior = 0;
  for (struct overlap *first, *end = nullptr; next_sample(mixture, &first, &end);) {
    const struct sample_record *sample = &mixture->samples[first->sample];
    for (const struct overlap *a = first; a < end; a++) {
      double weight = a->work_ns / length_ns(sample), others_ns = 0;
      for (const struct overlap *b = first; b < end; b++) {
        gram[a->source * count + b->source] += weight * b->work_ns;
        if (b != a && b->source) others_ns += b->ns;
      }
      for (enum counter counter = 0; counter < COUNTER_COUNT; counter++)
        if (sample->counters[counter] != UNKNOWN)
          mixture->fitted[counter * count + a->source] += weight * amount(sample, counter);
      rates[a->source].uncertainty += pow(weight * SAMPLE_VARIATION * others_ns, 2);
      rates[a->source].seen_ns += a->ns;
      rates[a->source].presence += fmin(a->ns / length_ns(sample), 1) * a->ns;
      if (!a->source)
        host_copy_prior = fmax(host_copy_prior, HOST_COPY_PRIOR_SAMPLES * length_ns(sample));
    }
  }
  gram[0] += host_copy_prior;
}

// Solves for each counter's rates, and estimates each source's uncertainty.
static bool fit(const struct mixture *mixture, struct rates *rates) {
  size_t count = mixture->source_count;
  double *gram = calloc(count * count, sizeof *gram);
  if (!gram) return false;
  build_normal_equations(mixture, gram, rates);
  struct nnls *nnls = nnls_new(gram, count);
  for (size_t counter = 0; nnls && counter < COUNTER_COUNT; counter++)
    nnls_solve(nnls, mixture->fitted + counter * count);
  for (size_t s = 0; nnls && s < count; s++)
    rates[s].uncertainty =
        sqrt(rates[s].uncertainty * nnls_inflation(nnls, s)) / gram[s * count + s];
  bool fitted = nnls;
  nnls_free(nnls);
  free(gram);
  return fitted;
}

// Returns the time that multiplies the source's rate in the model of this counter.
static double effective_ns(const struct overlap *overlap, enum counter counter) {
  return counts_work(counter) ? overlap->progress_ns : overlap->work_ns;
}

// Divides each sample's measured counts among its sources in the fitted proportions, and turns each
// source's totals into rates.
static void apportion_counts(const struct mixture *mixture, struct rates *rates) {
  double lone_active_ns[MAX_SOURCES] = {}, work_ns[MAX_SOURCES] = {};
  for (struct overlap *first, *end = nullptr; next_sample(mixture, &first, &end);) {
    const struct sample_record *sample = &mixture->samples[first->sample];
    for (enum counter counter = 0; counter < COUNTER_COUNT; counter++) {
      const double *fitted = mixture->fitted + counter * mixture->source_count;
      double measured = amount(sample, counter), expected = 0, total_ns = 0;
      for (const struct overlap *a = first; a < end; a++)
        expected += fitted[a->source] * effective_ns(a, counter),
            total_ns += effective_ns(a, counter);
      for (const struct overlap *a = first; a < end; a++) {
        rates[a->source].own[counter] +=
            measured * effective_ns(a, counter) *
            (expected > 0 ? fitted[a->source] / expected : 1 / total_ns);
        rates[a->source].device[counter] += measured * a->ns / length_ns(sample);
      }
    }
    for (const struct overlap *a = first; a < end; a++) work_ns[a->source] += a->work_ns;
    // A sample with a single source gives its achieved occupancy directly.
    if (end - first > 1) continue;
    lone_active_ns[first->source] += amount(sample, COUNTER_SM_ACTIVE);
    rates[first->source].lone_occupancy += amount(sample, COUNTER_WARPS);
  }
  for (size_t s = 0; s < mixture->source_count; s++) {
    rates[s].presence /= rates[s].seen_ns;
    rates[s].lone_occupancy =
        lone_active_ns[s] > 0 ? rates[s].lone_occupancy / lone_active_ns[s] : NAN;
    for (enum counter counter = 0; counter < COUNTER_COUNT; counter++) {
      rates[s].own[counter] /= work_ns[s];
      rates[s].device[counter] /= rates[s].seen_ns;
    }
  }
}

bool unmix(const struct unmix_input *input, struct rates *rates) {
  size_t source_count = input->source_count;
  struct mixture mixture = {input->samples, source_count,
                            .fitted = calloc(COUNTER_COUNT * source_count, sizeof(double))};
  for (size_t s = 0; s < source_count; s++) rates[s] = (struct rates){};
  bool done = mixture.fitted && find_overlaps(&mixture, input);
  if (done && mixture.overlaps.count &&
      (done = fit(&mixture, rates) && concurrent_nmf_refine(&mixture)))
    apportion_counts(&mixture, rates);
  free(mixture.overlaps.items);
  free(mixture.fitted);
  return done;
}
