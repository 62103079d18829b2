// A step's sums are kept only until the next step starts, and are then folded into moments.
#include "analyzer/timeline/step_series.h"

#include <stdlib.h>

// Even launches of a kernel that look alike differ by about this much from run to run.
#define LAUNCH_JITTER_NS 300.0

struct sums {
  double launches, total_ns, blocks;
};

struct series_tally {
  const struct timeline *timeline;
  struct function_numbers numbers;
  struct run_series series;
  const struct segment *segment;
  struct sums step, *functions; // of the current segment
  size_t *seen, seen_count;     // the functions that ran in it
};

struct series_tally *series_tally_new(const struct timeline *timeline,
                                      struct function_numbers numbers) {
  struct series_tally *tally = calloc(1, sizeof *tally);
  if (!tally) return nullptr;
  size_t rows = timeline->plan->phase_count + 1;
  *tally = (struct series_tally){
      timeline,
      numbers,
      {numbers.count, calloc(rows * numbers.count + 1, sizeof(struct function_series))},
      .functions = calloc(numbers.count + 1, sizeof(struct sums)),
      .seen = calloc(numbers.count + 1, sizeof(size_t))};
  if (tally->series.functions && tally->functions && tally->seen) return tally;
  series_tally_free(tally);
  return nullptr;
}

void series_tally_free(struct series_tally *tally) {
  if (!tally) return;
  free(tally->series.functions);
  free(tally->functions);
  free(tally->seen);
  free(tally);
}

static void close_segment(struct series_tally *tally) {
  const struct segment *segment = tally->segment;
  if (!tally->seen_count) return;
  size_t row = segment->steps ? (size_t)segment->place : tally->timeline->plan->phase_count;
  double steps = (double)segment->steps;
  struct moments *step_launches = segment->steps ? &tally->series.step_launches[row] : nullptr;
  for (size_t i = 0; i < tally->seen_count; i++) {
    struct sums *sums = &tally->functions[tally->seen[i]];
    struct function_series *series =
        &tally->series.functions[row * tally->numbers.count + tally->seen[i]];
    double mean_ns = sums->total_ns / sums->launches;
    series->launches += sums->launches;
    series->total_ns += sums->total_ns;
    series->late_ns += segment->late ? sums->total_ns : 0;
    if (step_launches) {
      recurrence_add(&series->recurrence, (int64_t)step_launches->weight, sums->launches / steps);
      moments_add(&series->count, 1, tally->step.launches / steps, sums->launches / steps);
      curve_add(&series->by_own_size, sums->launches, sums->blocks / sums->launches, mean_ns);
      curve_add(&series->by_step_size, sums->launches, tally->step.blocks / tally->step.launches,
                mean_ns);
    }
    *sums = (struct sums){};
  }
  if (step_launches) moments_add(step_launches, 1, tally->step.launches / steps, 0);
  tally->step = (struct sums){};
  tally->seen_count = 0;
}

static size_t number_of(const struct series_tally *tally, const struct catalog_config *config) {
  return tally->numbers.of_function[config->function - tally->timeline->catalog->functions.items];
}

void series_tally_add(struct series_tally *tally, const struct event *kernel) {
  const struct catalog_config *config =
      &tally->timeline->catalog->configs.items[kernel->kernel->config];
  const struct segment *segment = kernel->segment;
  if (!kernel->inside || (!segment->steps && !segment->gated)) return;
  // Outside the steps, a collective mostly waits for other ranks to start up.
  if (config->function->communicates && !is_primary(tally->timeline->plan, segment)) return;
  if (segment != tally->segment) close_segment(tally);
  tally->segment = segment;
  size_t number = number_of(tally, config);
  struct sums *sums = &tally->functions[number];
  double blocks = (double)config_blocks(config->config);
  if (sums->launches == 0) tally->seen[tally->seen_count++] = number;
  sums->launches++, tally->step.launches++;
  sums->blocks += blocks, tally->step.blocks += blocks;
  sums->total_ns += (double)working_ns(kernel);
}

// The spread and the overlap of a function are known only for the whole run, so each row gets its
// part.
struct run_series series_tally_finish(struct series_tally *tally,
                                      const struct launch_stats *stats) {
  const struct catalog *catalog = tally->timeline->catalog;
  close_segment(tally);
  for (size_t id = 0; id < catalog->configs.count; id++) {
    struct sums *all = &tally->functions[number_of(tally, &catalog->configs.items[id])];
    all->launches += (double)stats[id].traced.launches;
    all->total_ns += (double)stats[id].traced.total_ns;
  }
  for (size_t id = 0; id < catalog->configs.count; id++) {
    const struct catalog_config *config = &catalog->configs.items[id];
    size_t number = number_of(tally, config);
    const struct sums *all = &tally->functions[number];
    double variance = pow(fmax(stats[id].spread_ns, LAUNCH_JITTER_NS), 2) *
                      (double)stats[id].traced.launches,
           waits_ns = (config->function->communicates ? 1 : stats[id].overlapped) *
                      (double)stats[id].traced.total_ns;
    for (size_t row = 0; all->total_ns > 0 && row <= tally->timeline->plan->phase_count; row++) {
      struct function_series *series =
          &tally->series.functions[row * tally->numbers.count + number];
      series->variance += variance * series->launches / all->launches;
      series->waits_ns += waits_ns * series->total_ns / all->total_ns;
    }
  }
  struct run_series series = tally->series;
  tally->series.functions = nullptr;
  return series;
}
