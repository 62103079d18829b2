// A gate passes only on evidence. If anything stands in the way of judging it, it is unjudged.
#include "analyzer/compare/ci_gate.h"

// A phase with this share of the total, or a function with this share of kernel time, is gated
// alone.
#define LARGE_PART 0.10
// A part's work has only moved if the whole grew by less than this share of what the part did.
#define MOVED 0.50
// Clocks that differ by more than this share get a warning.
#define LIKE_CLOCK 0.03

static bool gpus_differ(const struct results *base, const struct results *new) {
  if (base->catalog.gpus.count != new->catalog.gpus.count) return true;
  for (size_t i = 0; i < base->catalog.gpus.count; i++)
    if (!same_model(base->catalog.gpus.items[i].device, new->catalog.gpus.items[i].device))
      return true;
  return false;
}

// Returns the mean SM clock while kernels ran, or NaN without PM samples.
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

static bool steps_are_cut_apart(const struct comparison *comparison) {
  for (size_t i = 0; i < comparison->phase_count; i++)
    if (comparison->phases[i].cut_apart) return true;
  return false;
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
      {steps_are_cut_apart(comparison), true,
       "One run's step holds several of the other's, and other work too. Mark each step with an "
       "NVTX range."},
      {clocks_differ(base, new), false,
       "The GPUs' clocks differ by more than 3%, as when one is throttled or locked."},
  };
  for (size_t i = 0; i < COUNT_OF(checks); i++) {
    if (!checks[i].holds) continue;
    add_warning(comparison, checks[i].text);
    if (checks[i].blocks && !comparison->gate.obstacle) comparison->gate.obstacle = checks[i].text;
  }
}

static bool exceeds_limit(const struct difference *difference, double limit) {
  return is_real(difference) && growth(difference) > limit;
}

static bool part_fails(const struct comparison *comparison, const struct difference *part,
                       const struct difference *whole) {
  bool got_faster = is_real(&comparison->total) && change_ns(&comparison->total) < 0;
  return (part->ns[BASE] >= LARGE_PART * whole->ns[BASE] ||
          part->ns[NEW] >= LARGE_PART * whole->ns[NEW]) &&
         exceeds_limit(part, comparison->gate.limit) &&
         change_ns(whole) >= MOVED * change_ns(part) && !got_faster;
}

// Returns why a gate that nothing fails cannot be said to pass either, or nullptr if it passes.
static const char *reason_not_to_pass(const struct comparison *comparison) {
  const struct difference *total = &comparison->total;
  double limit_ns = comparison->gate.limit * total->ns[BASE], unreached_ns = 0;
  for (size_t i = 0; i < comparison->phase_count; i++) {
    const struct phase_change *phase = &comparison->phases[i];
    if (phase->shapes_apart && phase->total.ns[BASE] >= LARGE_PART * total->ns[BASE])
      return "The shapes vary from step to step, and the runs have none in common.";
    if (!phase->compared)
      unreached_ns += phase->step.ns[BASE] * phase->steps[BASE] / comparison->sides[BASE].steps;
  }
  if (unreached_ns > LARGE_PART * (total->ns[BASE] + unreached_ns))
    return "NEW ended before it reached a phase that takes over a tenth of BASE's time.";
  if (comparison->late_ns > 0 && change_ns(total) + comparison->late_ns > limit_ns)
    return "NEW does one-off GPU work after the point at which BASE ended. Record runs of the same "
           "length.";
  // Either it grew by more than drift explains, or chance could hide a growth of twice the limit.
  if (change_ns(total) > fmax(limit_ns, total->drift_ns) ||
      change_ns(total) + total->sampling_ns / 2 > limit_ns + fmax(limit_ns, total->drift_ns))
    return "BASE's steps vary too much to tell whether NEW is slower. Record more steps.";
  return nullptr;
}

void gate_judge(struct comparison *comparison, double limit) {
  struct gate *gate = &comparison->gate;
  warn(comparison);
  gate->limit = limit;
  gate->outcome = isnan(limit) ? GATE_NONE : gate->obstacle ? GATE_UNJUDGED : GATE_PASSED;
  if (gate->outcome != GATE_PASSED) return;
  gate->total_fails = exceeds_limit(&comparison->total, limit);
  gate->kernel_time_fails =
      part_fails(comparison, &comparison->kernel_time, &comparison->kernel_time);
  // A phase or a function that is new fails only along with its whole.
  for (size_t i = comparison->phase_count; i--;) {
    struct phase_change *phase = &comparison->phases[i];
    phase->fails = part_fails(comparison, &phase->total, &comparison->total) &&
                   (phase->places[BASE] != UNKNOWN || gate->total_fails);
    if (phase->fails) gate->failing_phase = phase;
  }
  for (size_t i = comparison->functions.count; i--;) {
    struct function_change *change = &comparison->functions.items[i];
    change->fails = part_fails(comparison, &change->time, &comparison->kernel_time) &&
                    (change->heaviest[BASE] || gate->kernel_time_fails);
    if (change->fails) gate->culprit = change;
  }
  if (gate->total_fails || gate->kernel_time_fails || gate->failing_phase || gate->culprit) {
    gate->outcome = GATE_FAILED;
  } else if ((gate->obstacle = reason_not_to_pass(comparison))) {
    gate->outcome = GATE_UNJUDGED;
    add_warning(comparison, gate->obstacle);
  }
}
