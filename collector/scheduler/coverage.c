// Credits each kernel with the PM sampling bursts and the PC sampling slots that it ran in.
#include "collector/scheduler/coverage.h"

#include "collector/scheduler/policy.h"

#include <math.h>
#include <stdlib.h>

struct kind {
  int64_t function, duration_ns;
  double recent_ns, seen_ns, samples, concurrent_samples;
};

struct function {
  int64_t pc_sampled_ns, pc_sampled_launches;
  bool graphed; // after a launch from a graph, the PC samples of later slots do not name it
};

void coverage_free(struct coverage *coverage) {
  free(coverage->kinds.items);
  free(coverage->functions.items);
  hashmap_clear(&coverage->kind_index);
  hashmap_clear(&coverage->function_index);
}

void coverage_add_burst(struct coverage *coverage, struct burst burst) {
  size_t count = coverage->burst_count;
  if (!count || coverage->bursts[(count - 1) % REMEMBERED_BURSTS].start_ns != burst.start_ns)
    count = ++coverage->burst_count;
  coverage->bursts[(count - 1) % REMEMBERED_BURSTS] = burst;
}

void coverage_forget_pm_samples(struct coverage *coverage) {
  coverage->burst_count = 0;
  for (struct kind *kind = coverage->kinds.items;
       kind < coverage->kinds.items + coverage->kinds.count; kind++)
    kind->seen_ns = kind->samples = kind->concurrent_samples = 0;
}

// Returns NULL when memory runs out, which only makes the schedule less well informed.
static struct kind *find_kind(struct coverage *coverage, int64_t config, int64_t function,
                              int64_t duration_ns) {
  int64_t key = config * 64 + __builtin_clzll((uint64_t)duration_ns | 1);
  int64_t at = hashmap_find(&coverage->kind_index, &key, sizeof key);
  if (at != UNKNOWN) return &coverage->kinds.items[at];
  struct kind kind = {hashmap_find(&coverage->function_index, &function, sizeof function),
                      duration_ns};
  if (kind.function == UNKNOWN) {
    kind.function = (int64_t)coverage->functions.count;
    if (!ARRAY_PUSH(&coverage->functions, (struct function){0}) ||
        !hashmap_add(&coverage->function_index, &function, sizeof function, kind.function))
      return NULL;
  }
  at = (int64_t)coverage->kinds.count;
  return ARRAY_PUSH(&coverage->kinds, kind) &&
                 hashmap_add(&coverage->kind_index, &key, sizeof key, at)
             ? &coverage->kinds.items[at]
             : NULL;
}

// A sample that is much longer than a kernel mixes it with its neighbours. One that is only a
// little longer is not chosen, but credit_samples still counts it.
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

static void credit_samples(struct coverage *coverage, struct kind *kind, struct span span) {
  double samples = 0;
  for (size_t age = 1; age <= MIN(coverage->burst_count, REMEMBERED_BURSTS); age++) {
    const struct burst *burst =
        &coverage->bursts[(coverage->burst_count - age) % REMEMBERED_BURSTS];
    if (burst->end_ns <= span.start_ns) break;
    if (!resolves(burst->interval_ns, kind->duration_ns * 3 / 2)) continue;
    double seen_ns = (double)overlap_ns(span.start_ns, span.end_ns, burst->start_ns, burst->end_ns);
    kind->seen_ns += seen_ns;
    samples += seen_ns / (double)burst->interval_ns;
  }
  kind->samples += samples;
  if (samples > 0 && ran_concurrently(coverage, span)) kind->concurrent_samples += samples;
}

void coverage_add_kernel(struct coverage *coverage, int64_t config, int64_t function, bool in_graph,
                         struct span span) {
  if (span.end_ns - coverage->decayed_ns > policy.recent_half_life_ns) {
    double left =
        exp2((double)(coverage->decayed_ns - span.end_ns) / (double)policy.recent_half_life_ns);
    coverage->decayed_ns = span.end_ns;
    for (size_t i = 0; i < coverage->kinds.count; i++) coverage->kinds.items[i].recent_ns *= left;
  }
  int64_t duration_ns = span.end_ns - span.start_ns;
  struct kind *kind = find_kind(coverage, config, function, duration_ns);
  if (!kind) return;
  kind->recent_ns += (double)duration_ns;
  credit_samples(coverage, kind, span);
  int64_t pc_sampled_ns =
      overlap_ns(span.start_ns, span.end_ns, coverage->pc_slot.start_ns, coverage->pc_slot.end_ns);
  struct function *sampled = &coverage->functions.items[kind->function];
  if (!sampled->graphed || sampled->pc_sampled_ns) {
    sampled->pc_sampled_ns += pc_sampled_ns;
    sampled->pc_sampled_launches += pc_sampled_ns > 0;
  }
  sampled->graphed |= in_graph;
  coverage->launches++;
  coverage->short_launches += duration_ns < policy.short_kernel_ns;
  coverage->total_ns += (double)duration_ns;
  if (sampled->graphed && !sampled->pc_sampled_ns) coverage->unnamed_ns += (double)duration_ns;
}

struct deficit coverage_deficit(const struct coverage *coverage, int64_t current_interval_ns) {
  struct deficit deficit = {.interval_ns = policy.usual_interval_ns};
  double suited_ns[POLICY_INTERVALS] = {0}, most_ns = 0;
  for (size_t k = 0; k < coverage->kinds.count; k++) {
    const struct kind *kind = &coverage->kinds.items[k];
    const struct function *function = &coverage->functions.items[kind->function];
    double launches_seen = kind->seen_ns / (double)MAX(kind->duration_ns, 1);
    deficit.recent_ns += kind->recent_ns;
    if (!function->graphed && function->pc_sampled_ns < policy.pc_sampled_ns &&
        function->pc_sampled_launches < policy.pc_sampled_launches)
      deficit.no_pc_samples_ns += kind->recent_ns;
    double samples =
        kind->samples *
        (3 * kind->concurrent_samples > kind->samples ? policy.concurrent_sample_weight : 1);
    if (samples < policy.verdict_samples || launches_seen < policy.verdict_launches)
      deficit.undersampled_ns += kind->recent_ns;
    if (samples >= policy.confident_samples && launches_seen >= policy.confident_launches) continue;
    deficit.low_confidence_ns += kind->recent_ns;
    for (size_t i = 0; i < POLICY_INTERVALS; i++)
      if (suits(policy.intervals_ns[i], kind->duration_ns)) suited_ns[i] += kind->recent_ns;
  }
  // Choose the coarsest interval that suits most of the deficit, since its bursts see the most
  // launches.
  for (size_t i = 0; i < POLICY_INTERVALS; i++) most_ns = MAX(most_ns, suited_ns[i]);
  for (size_t i = 0; most_ns > 0 && i < POLICY_INTERVALS; i++) {
    if (policy.intervals_ns[i] == current_interval_ns)
      deficit.current_interval_suffices = suited_ns[i] >= policy.current_interval_share * most_ns;
    if (suited_ns[i] >= policy.best_interval_share * most_ns)
      deficit.interval_ns = policy.intervals_ns[i];
  }
  return deficit;
}
