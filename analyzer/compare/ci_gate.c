// A gate passes only on evidence: whatever stands in the way of judging it is an obstacle.
#include "analyzer/compare/ci_gate.h"

#define LARGE_FUNCTION 0.10 // of kernel time
#define LIKE_CLOCK 0.03

static bool gpus_differ(const struct results *base, const struct results *new) {
  if (base->catalog.gpus.count != new->catalog.gpus.count) return true;
  for (size_t i = 0; i < base->catalog.gpus.count; i++)
    if (!same_model(base->catalog.gpus.items[i].device, new->catalog.gpus.items[i].device))
      return true;
  return false;
}

// While kernels ran; NaN without samples.
static double sampled_ghz(const struct results *results) {
  double cycles = 0, total_ns = 0;
  for (const struct kernel *kernel = results->kernels.items;
       kernel < results->kernels.items + results->kernels.count; kernel++)
    for (const struct cluster *cluster = kernel->clusters;
         cluster < kernel->clusters + kernel->cluster_count; cluster++) {
      if (!(cluster->rates.device[COUNTER_CYCLES] > 0)) continue;
      double time_ns = cluster->durations->time_share * (double)kernel->stats->whole_run.total_ns;
      cycles += time_ns * cluster->rates.device[COUNTER_CYCLES], total_ns += time_ns;
    }
  return cycles / total_ns;
}

static bool unlike(double a, double b) { return a > 0 && b > 0 && fabs(a / b - 1) > LIKE_CLOCK; }

static bool clocks_differ(const struct results *base, const struct results *new) {
  for (size_t i = 0; i < MIN(base->catalog.gpus.count, new->catalog.gpus.count); i++) {
    const struct device *a = base->catalog.gpus.items[i].device,
                        *b = new->catalog.gpus.items[i].device;
    if (unlike((double)a->sm_clock_khz, (double)b->sm_clock_khz) ||
        unlike((double)a->memory_clock_khz, (double)b->memory_clock_khz))
      return true;
  }
  return unlike(sampled_ghz(base), sampled_ghz(new));
}

static void warn(struct comparison *comparison) {
  const struct results *base = comparison->sides[BASE].results,
                       *new = comparison->sides[NEW].results;
  bool empty = !base->totals.whole_run.total_ns || !new->totals.whole_run.total_ns;
  const struct {
    bool holds, blocks;
    const char *text;
  } checks[] = {
      {empty, true,
       base->totals.whole_run.total_ns ? "NEW has no kernel time." : "BASE has no kernel time."},
      {!base->notes.complete || !new->notes.complete, true,
       base->notes.complete ? "NEW is incomplete; its report says what is missing."
                            : "BASE is incomplete; its report says what is missing."},
      {base->run->exit_status > 0 || new->run->exit_status > 0,
       base->run->exit_status != new->run->exit_status,
       "A program ended with an error, and may not have done all its work."},
      {!empty && gpus_differ(base, new), true,
       "The runs used different GPUs, or a different number of them."},
      {!has_mode(base->run, new->run->mode), true,
       "The runs were recorded in different modes, whose costs differ."},
      {!is_per_step(comparison) && (base->capture.is_estimate || new->capture.is_estimate), true,
       "The windows of --light cannot be compared, since the runs repeat no step within them."},
      {clocks_differ(base, new), false,
       "The GPUs' clocks differ by more than 3%, as when one is throttled or locked."},
      {!empty && !is_per_step(comparison) && !base->steady.steps != !new->steady.steps, false,
       "Only one run repeats a step, so totals are compared. That is fair only if both did the "
       "same work."},
  };
  for (size_t i = 0; i < COUNT_OF(checks); i++) {
    if (!checks[i].holds) continue;
    comparison->warnings[comparison->warning_count++] = checks[i].text;
    if (checks[i].blocks && !comparison->gate.obstacle) comparison->gate.obstacle = checks[i].text;
  }
}

static bool passes_limit(const struct difference *difference, double limit) {
  return is_real(difference) && growth(difference) > limit;
}

// A function that is new may only have taken another's place.
static bool fails(const struct comparison *comparison, const struct function_change *change,
                  double limit) {
  const double *all_ns = comparison->kernel_time.ns, *own_ns = change->time.ns;
  return (own_ns[BASE] >= LARGE_FUNCTION * all_ns[BASE] ||
          own_ns[NEW] >= LARGE_FUNCTION * all_ns[NEW]) &&
         passes_limit(&change->time, limit) &&
         (change->heaviest[BASE] || passes_limit(&comparison->kernel_time, limit));
}

void gate_judge(struct comparison *comparison, double limit) {
  struct gate *gate = &comparison->gate;
  warn(comparison);
  gate->limit = limit;
  gate->outcome = isnan(limit) ? GATE_NONE : gate->obstacle ? GATE_UNJUDGED : GATE_PASSED;
  if (gate->outcome != GATE_PASSED) return;
  gate->whole_fails = passes_limit(&comparison->time, limit);
  for (size_t i = comparison->functions.count; i--;) {
    struct function_change *change = &comparison->functions.items[i];
    if ((change->fails = fails(comparison, change, limit))) gate->culprit = change;
  }
  if (gate->whole_fails || gate->culprit) gate->outcome = GATE_FAILED;
}
