// A sample's count is taken as the sum, over the sources in it, of rate times overlap. Non-negative
// least squares fits the rates. Each sample's real count is then dealt out in the fitted
// proportions, which keeps the totals true for kernels whose pace changes as they run.
#include "analyzer/counters/unmix.h"

#include "analyzer/counters/concurrent_nmf.h"
#include "analyzer/counters/nnls.h"

#include <math.h>
#include <stdlib.h>

// How far a kernel's share of a peak strays from its mean from one sample to the next.
#define STRAY 0.1
// Until samples show otherwise, host copies are taken to use nothing, with the weight of this many.
#define HOST_COPY_PRIOR_SAMPLES 10
// No GPU runs this many operations in one sample. Past it, the samples are left alone.
enum { MAX_OPERATIONS_AT_ONCE = 4096 };

static bool find_overlaps(struct mixture *mixture, const struct unmix_input *input) {
  const struct source_span *running[MAX_OPERATIONS_AT_ONCE];
  size_t running_count = 0, next = 0, places[MAX_SOURCES] = {0};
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
      if (places[source] <= first) {
        if (!ARRAY_PUSH(&mixture->overlaps, (struct overlap){s, source})) return false;
        places[source] = mixture->overlaps.count;
      }
      struct overlap *overlap = &mixture->overlaps.items[places[source] - 1];
      overlap->ns += (double)ns;
      overlap->progress_ns = overlap->work_ns += (double)ns * operation->pace;
      mixture->concurrent[source] |= operation->concurrent;
    }
    running_count = still_running;
  }
  return true;
}

// Weighting a sample by one over its length makes each rate a mean over time.
static void gather(const struct mixture *mixture, double *gram, struct rates *rates) {
  size_t count = mixture->source_count;
  double host_copy_prior = 0;
  for (struct overlap *first, *end = NULL; next_sample(mixture, &first, &end);) {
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
      rates[a->source].uncertainty += pow(weight * STRAY * others_ns, 2);
      rates[a->source].seen_ns += a->ns;
      rates[a->source].presence += fmin(a->ns / length_ns(sample), 1) * a->ns;
      if (!a->source)
        host_copy_prior = fmax(host_copy_prior, HOST_COPY_PRIOR_SAMPLES * length_ns(sample));
    }
  }
  gram[0] += host_copy_prior;
}

static bool fit(const struct mixture *mixture, struct rates *rates) {
  size_t count = mixture->source_count;
  double *gram = calloc(count * count, sizeof *gram);
  if (!gram) return false;
  gather(mixture, gram, rates);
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

static double done_ns(const struct overlap *overlap, enum counter counter) {
  return counts_work(counter) ? overlap->progress_ns : overlap->work_ns;
}

static void deal_out(const struct mixture *mixture, struct rates *rates) {
  double lone_active_ns[MAX_SOURCES] = {0}, work_ns[MAX_SOURCES] = {0};
  for (struct overlap *first, *end = NULL; next_sample(mixture, &first, &end);) {
    const struct sample_record *sample = &mixture->samples[first->sample];
    for (enum counter counter = 0; counter < COUNTER_COUNT; counter++) {
      const double *fitted = mixture->fitted + counter * mixture->source_count;
      double measured = amount(sample, counter), expected = 0, total_ns = 0;
      for (const struct overlap *a = first; a < end; a++)
        expected += fitted[a->source] * done_ns(a, counter), total_ns += done_ns(a, counter);
      for (const struct overlap *a = first; a < end; a++) {
        rates[a->source].own[counter] +=
            measured * done_ns(a, counter) *
            (expected > 0 ? fitted[a->source] / expected : 1 / total_ns);
        rates[a->source].device[counter] += measured * a->ns / length_ns(sample);
      }
    }
    for (const struct overlap *a = first; a < end; a++) work_ns[a->source] += a->work_ns;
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
  for (size_t s = 0; s < source_count; s++) rates[s] = (struct rates){0};
  bool done = mixture.fitted && find_overlaps(&mixture, input);
  if (done && mixture.overlaps.count &&
      (done = fit(&mixture, rates) && concurrent_nmf_refine(&mixture)))
    deal_out(&mixture, rates);
  free(mixture.overlaps.items);
  free(mixture.fitted);
  return done;
}
