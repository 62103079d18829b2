// Credits each kernel with the PM sampling bursts and the PC sampling slots that it ran in.
#include "collector/scheduler/coverage.h"

#include "collector/scheduler/policy.h"

#include <math.h>
#include <stdlib.h>

struct kind {
  int64_t function, duration_ns, last_end_ns;
  double recent_ns;
  double covered_ns;  // its time within bursts
  double resolved_ns; // the part of that in which samples tell it from its neighbours
  double lone_ns;     // the part in which no kernel of another kind shares its samples
  double samples, concurrent_samples;
};

struct sampled_function {
  double total_ns, sm_ns; // its time, and the same summed over the SMs that it used
  int64_t launches;
  double pc_samples; // as estimated from its time in slots
  bool graphed;      // after a launch from a graph, the PC samples of later slots do not name it
};

void coverage_free(struct coverage *coverage) {
  free(coverage->kinds.items);
  free(coverage->functions.items);
  hashmap_clear(&coverage->kind_index);
  hashmap_clear(&coverage->function_index);
  hashmap_clear(&coverage->classes);
}

void coverage_add_burst(struct coverage *coverage, struct burst burst) {
  size_t count = coverage->burst_count;
  if (!count || coverage->bursts[(count - 1) % REMEMBERED_BURSTS].start_ns != burst.start_ns)
    count = ++coverage->burst_count;
  coverage->bursts[(count - 1) % REMEMBERED_BURSTS] = burst;
}

void coverage_forget_pm_samples(struct coverage *coverage) {
  coverage->burst_count = 0;
  coverage->latest.lone_ns = 0;
  for (struct kind *kind = coverage->kinds.items;
       kind < coverage->kinds.items + coverage->kinds.count; kind++)
    kind->covered_ns = kind->resolved_ns = kind->lone_ns = kind->samples =
        kind->concurrent_samples = 0;
}

// Returns nullptr when memory runs out, which only makes the schedule less well informed.
static struct kind *find_kind(struct coverage *coverage, const struct ended_kernel *kernel,
                              bool *is_first_launch) {
  int64_t function = kernel->function, duration_ns = kernel->span.end_ns - kernel->span.start_ns;
  uint64_t key = kernel->class_hash * 64 + (uint64_t)__builtin_clzll((uint64_t)duration_ns | 1);
  int64_t at = hashmap_find(&coverage->kind_index, &key, sizeof key);
  if (at != UNKNOWN) return &coverage->kinds.items[at];
  *is_first_launch =
      hashmap_find(&coverage->classes, &kernel->class_hash, sizeof kernel->class_hash) == UNKNOWN &&
      hashmap_add(&coverage->classes, &kernel->class_hash, sizeof kernel->class_hash, 0);
  struct kind kind = {hashmap_find(&coverage->function_index, &function, sizeof function),
                      duration_ns};
  if (kind.function == UNKNOWN) {
    kind.function = (int64_t)coverage->functions.count;
    if (!ARRAY_PUSH(&coverage->functions, (struct sampled_function){}) ||
        !hashmap_add(&coverage->function_index, &function, sizeof function, kind.function))
      return nullptr;
  }
  at = (int64_t)coverage->kinds.count;
  return ARRAY_PUSH(&coverage->kinds, kind) &&
                 hashmap_add(&coverage->kind_index, &key, sizeof key, at)
             ? &coverage->kinds.items[at]
             : nullptr;
}

// A sample that is much longer than a kernel mixes it with its neighbours. One that is only a
// little longer is not chosen, but credit_pm_samples still counts it.
static bool resolves(int64_t interval_ns, int64_t duration_ns) {
  return interval_ns <= MAX(duration_ns, policy.intervals_ns[0]);
}

// An interval suits a kernel if it resolves the kernel and a burst also outlasts it. A shorter
// burst would see only a slice of the kernel.
static bool suits(int64_t interval_ns, int64_t duration_ns) {
  return resolves(interval_ns, duration_ns) && (interval_ns == policy.coarse_interval_ns ||
                                                interval_ns * BURST_SAMPLES >= 2 * duration_ns);
}

// True if other sampled kernels overlap more than a quarter of the span. It also remembers the
// span.
static bool ran_concurrently(struct coverage *coverage, struct span span) {
  int64_t shared_ns = 0;
  for (const struct span *other = coverage->sampled; other < coverage->sampled + REMEMBERED_KERNELS;
       other++)
    shared_ns += overlap_ns(span.start_ns, span.end_ns, other->start_ns, other->end_ns);
  coverage->sampled[coverage->sampled_count++ % REMEMBERED_KERNELS] = span;
  return 4 * shared_ns > span.end_ns - span.start_ns;
}

// Returns whether the kernel starts too late to share a sample with an earlier one of another kind.
// If it does not, that one loses its credit for being alone.
static bool starts_alone(struct coverage *coverage, size_t kind, struct span span) {
  bool alone = kind == coverage->latest.kind ||
               span.start_ns - coverage->latest.end_ns >= coverage->latest.interval_ns;
  if (!alone) coverage->kinds.items[coverage->latest.kind].lone_ns -= coverage->latest.lone_ns;
  coverage->latest.kind = kind;
  coverage->latest.end_ns = MAX(coverage->latest.end_ns, span.end_ns);
  coverage->latest.lone_ns = 0;
  return alone;
}

static void credit_pm_samples(struct coverage *coverage, struct kind *kind, struct span span,
                              bool counts) {
  bool alone = starts_alone(coverage, (size_t)(kind - coverage->kinds.items), span);
  double samples = 0;
  for (size_t age = 1; age <= MIN(coverage->burst_count, REMEMBERED_BURSTS); age++) {
    const struct burst *burst =
        &coverage->bursts[(coverage->burst_count - age) % REMEMBERED_BURSTS];
    if (burst->end_ns <= span.start_ns) break;
    double ns = (double)overlap_ns(span.start_ns, span.end_ns, burst->start_ns, burst->end_ns);
    if (ns > 0) coverage->latest.interval_ns = burst->interval_ns;
    if (!counts) continue;
    kind->covered_ns += ns;
    if (resolves(burst->interval_ns, kind->duration_ns * 3 / 2)) {
      kind->resolved_ns += ns;
      samples += ns / (double)burst->interval_ns;
    }
    if (alone && burst->interval_ns <= policy.usual_interval_ns) coverage->latest.lone_ns += ns;
  }
  kind->lone_ns += coverage->latest.lone_ns;
  kind->samples += samples;
  if (samples > 0 && ran_concurrently(coverage, span)) kind->concurrent_samples += samples;
}

static double pc_period_ns(int period_log2) { return ldexp(policy.sm_cycle_ns, period_log2); }

static void credit_pc_samples(struct coverage *coverage, struct sampled_function *function,
                              const struct ended_kernel *kernel) {
  struct span span = kernel->span, slot = coverage->pc_slot;
  double ns = (double)(span.end_ns - span.start_ns),
         sampled_ns = (double)overlap_ns(span.start_ns, span.end_ns, slot.start_ns, slot.end_ns);
  function->launches++;
  function->total_ns += ns;
  function->sm_ns += ns * (double)kernel->sms;
  if (sampled_ns > 0 && (!function->graphed || function->pc_samples > 0))
    function->pc_samples +=
        sampled_ns * (double)kernel->sms / pc_period_ns(coverage->pc_period_log2);
  function->graphed |= kernel->in_graph;
  if (function->graphed && function->pc_samples == 0) coverage->unnamed_ns += ns;
}

static void decay(struct coverage *coverage, int64_t now_ns) {
  if (now_ns - coverage->decayed_ns <= policy.recent_half_life_ns) return;
  double left = exp2((double)(coverage->decayed_ns - now_ns) / (double)policy.recent_half_life_ns);
  coverage->decayed_ns = now_ns;
  coverage->recent_ns *= left;
  coverage->recent_squares *= left;
  for (size_t i = 0; i < coverage->kinds.count; i++) coverage->kinds.items[i].recent_ns *= left;
}

void coverage_add_kernel(struct coverage *coverage, const struct ended_kernel *kernel) {
  struct span span = kernel->span;
  decay(coverage, span.end_ns);
  bool is_first_launch = false;
  struct kind *kind = find_kind(coverage, kernel, &is_first_launch);
  if (!kind) return;
  double ns = (double)(span.end_ns - span.start_ns);
  // A graph is made to be repeated.
  bool counts = !is_first_launch || kernel->in_graph;
  if (counts) {
    kind->recent_ns += ns;
    kind->last_end_ns = MAX(kind->last_end_ns, span.end_ns);
  }
  credit_pm_samples(coverage, kind, span, counts);
  credit_pc_samples(coverage, &coverage->functions.items[kind->function], kernel);
  coverage->launches++;
  coverage->short_launches += ns < (double)policy.short_kernel_ns;
  coverage->total_ns += ns;
  coverage->recent_ns += ns;
  coverage->recent_squares += ns * ns;
}

// Kernel time by the longest PC sampling period that would give its function enough samples.
struct period_needs {
  double ns[64], total_ns;
  double sm_ns; // `total_ns`, summed over the SMs in use
};

static void add_need(struct period_needs *needs, const struct sampled_function *function,
                     double expected_sm_ns, double ns) {
  int period_log2 = policy.usual_pc_period_log2;
  while (period_log2 > policy.shortest_pc_period_log2 &&
         expected_sm_ns < policy.pc_samples * pc_period_ns(period_log2))
    period_log2--;
  needs->ns[period_log2] += ns;
  needs->total_ns += ns;
  needs->sm_ns += ns * function->sm_ns / fmax(function->total_ns, 1);
}

static int period_for_most(const struct period_needs *needs) {
  int period_log2 = policy.usual_pc_period_log2;
  for (double served_ns = needs->ns[period_log2];
       period_log2 > policy.shortest_pc_period_log2 &&
       ldexp(needs->sm_ns, 1 - period_log2) <= policy.most_pc_samples_per_cycle * needs->total_ns &&
       served_ns < policy.pc_period_share * needs->total_ns;)
    served_ns += needs->ns[--period_log2];
  return period_log2;
}

int coverage_graph_period_log2(const struct coverage *coverage) {
  return 2 * coverage->short_launches >= coverage->launches ? policy.graph_pc_period_log2
                                                            : policy.usual_pc_period_log2;
}

int coverage_whole_run_period_log2(const struct coverage *coverage) {
  struct period_needs needs = {};
  for (size_t i = 0; i < coverage->functions.count; i++)
    add_need(&needs, &coverage->functions.items[i], coverage->functions.items[i].sm_ns,
             coverage->functions.items[i].total_ns);
  int period_log2 = period_for_most(&needs);
  while (period_log2 <= policy.usual_pc_period_log2 &&
         coverage->total_ns > (double)policy_longest_pc_slot_ns(period_log2))
    period_log2++;
  return period_log2;
}

// Adds what the kind lacks in PM samples. Returns true if it lacks any.
static bool add_pm_deficit(struct deficit *deficit, const struct kind *kind) {
  double duration_ns = (double)MAX(kind->duration_ns, 1);
  bool concurrent = 3 * kind->concurrent_samples > kind->samples;
  double samples = concurrent ? kind->samples * policy.concurrent_sample_weight
                              : fmax(kind->samples,
                                     policy.lone_launch_samples * kind->lone_ns / duration_ns),
         launches = fmax(kind->resolved_ns, kind->lone_ns) / duration_ns;
  if (kind->covered_ns / duration_ns < policy.verdict_launches)
    deficit->unseen_ns += kind->recent_ns;
  if (samples < policy.verdict_samples || launches < policy.verdict_launches)
    deficit->undersampled_ns += kind->recent_ns;
  if (samples >= policy.confident_samples && launches >= policy.confident_launches) return false;
  deficit->low_confidence_ns += kind->recent_ns;
  return true;
}

// Chooses the coarsest interval that suits most of the deficit, since its bursts see the most
// launches.
static void choose_interval(struct deficit *deficit, const double suited_ns[POLICY_INTERVALS],
                            int64_t current_interval_ns) {
  double most_ns = 0;
  for (size_t i = 0; i < POLICY_INTERVALS; i++) most_ns = MAX(most_ns, suited_ns[i]);
  for (size_t i = 0; most_ns > 0 && i < POLICY_INTERVALS; i++) {
    if (policy.intervals_ns[i] == current_interval_ns)
      deficit->current_interval_suffices = suited_ns[i] >= policy.current_interval_share * most_ns;
    if (suited_ns[i] >= policy.best_interval_share * most_ns)
      deficit->interval_ns = policy.intervals_ns[i];
  }
}

struct deficit coverage_deficit(const struct coverage *coverage, int64_t since_ns,
                                int64_t current_interval_ns) {
  struct deficit deficit = {coverage->recent_ns, .interval_ns = policy.usual_interval_ns,
                            .typical_ns =
                                (int64_t)(coverage->recent_squares / fmax(coverage->recent_ns, 1))};
  double suited_ns[POLICY_INTERVALS] = {};
  double usual_launches = (double)coverage->launches / (double)MAX(coverage->functions.count, 1);
  struct period_needs needs = {};
  for (size_t k = 0; k < coverage->kinds.count; k++) {
    const struct kind *kind = &coverage->kinds.items[k];
    const struct sampled_function *function = &coverage->functions.items[kind->function];
    if (kind->last_end_ns <= since_ns) continue;
    deficit.working_ns += kind->recent_ns;
    if (!function->graphed && function->pc_samples < policy.pc_samples) {
      // A function is expected to run for at least as long again as it has so far.
      add_need(&needs, function, function->sm_ns, kind->recent_ns);
      if (function->launches >= policy.staged_launches)
        deficit.stage_ns += kind->recent_ns * fmax(usual_launches / (double)function->launches, 1);
    }
    if (!add_pm_deficit(&deficit, kind)) continue;
    bool mostly_alone = 2 * kind->lone_ns > kind->covered_ns;
    for (size_t i = 0; i < POLICY_INTERVALS; i++)
      if (suits(policy.intervals_ns[i], kind->duration_ns) ||
          (mostly_alone && policy.intervals_ns[i] == policy.usual_interval_ns &&
           kind->duration_ns < policy.usual_interval_ns))
        suited_ns[i] += kind->recent_ns;
  }
  deficit.no_pc_samples_ns = needs.total_ns;
  deficit.pc_period_log2 = period_for_most(&needs);
  choose_interval(&deficit, suited_ns, current_interval_ns);
  return deficit;
}
