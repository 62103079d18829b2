// Counters come first, because they give the verdict. Once the program repeats itself and its
// kernels have counters, the stall sampler gets a turn. After that, bursts go on in the background
// only while something lacks evidence. Where replays give the verdicts, stalls need not wait.
#include "collector/scheduler/policy.h"

#include <math.h>

// Waits for counters may take a fixed sum, plus a share of the time run.
#define COUNTERS_ALLOWANCE (300 * MILLISECOND)
#define COUNTERS_ALLOWANCE_SHARE 0.0025
// Decoding costs the launcher a quarter of a millisecond a sample.
#define SAMPLES_ALLOWANCE 9000
#define SAMPLES_PER_ROOT_SECOND 3000

#define THIN_SHARE 0.10 // of recent kernel time: above it, counters are worth a pause
#define WARMING_UP (500 * MILLISECOND)    // since the latest new kernel
#define SETTLED (3 * SECOND)              // likewise
#define WORTH_A_CHANGE (50 * MILLISECOND) // of kernel time
enum { EARLY_STALL_TURNS = 2, MOST_BURSTS_BEFORE_STALLS = 6 };
#define SHORTEST_STALL_TURN (100 * MILLISECOND)
#define LONGEST_STALL_TURN (2 * SECOND)

bool may_wait_for_counters(const struct turns *turns, int64_t overdraft_ns, int64_t now_ns) {
  return !sampler_is(&turns->sampler, SAMPLER_GONE) &&
         (double)(turns->counters_cost_ns - COUNTERS_ALLOWANCE - overdraft_ns) <
             COUNTERS_ALLOWANCE_SHARE * (double)(now_ns - turns->began_ns);
}

bool may_burst(const struct turns *turns, int64_t now_ns) {
  double seconds = fmax(0, (double)(now_ns - turns->began_ns) / SECOND);
  return (double)turns->samples_taken < SAMPLES_ALLOWANCE + SAMPLES_PER_ROOT_SECOND * sqrt(seconds);
}

// Unless we have held the counters ourselves, another tool may be holding them now.
bool may_sample_stalls(const struct turns *turns, int64_t now_ns) {
  return turns->sampler.has_sampled && !sampler_is(&turns->sampler, SAMPLER_GONE) &&
         !turns->stalls_broken &&
         (turns->stall_turns < EARLY_STALL_TURNS ||
          (double)(now_ns - turns->began_ns) >=
              LATER_STALL_TURNS * pow(3, turns->stall_turns - EARLY_STALL_TURNS));
}

bool counters_thin(const struct turns *turns) {
  return turns->need.thin_ns > THIN_SHARE * turns->need.recent_ns;
}

// A change of interval takes 0.2 s. During warm-up the next new kernel would change it back, and
// the program would wait for both.
int64_t background_interval_ns(const struct turns *turns, int64_t now_ns) {
  const struct need *need = &turns->need;
  int64_t current_ns = turns->sampler.status.interval_ns;
  if (need->unsure_ns <= WANTED_SHARE * need->recent_ns) return 0;
  if (now_ns - turns->novel_ns > WARMING_UP || need->unsure_ns >= WORTH_A_CHANGE ||
      need->interval_ns == current_ns || sampler_is(&turns->sampler, SAMPLER_OFF))
    return need->interval_ns;
  return counters_thin(turns) && need->current_will_do ? current_ns : 0;
}

// Counters that are on slow a busy GPU by 1%, even between bursts. But a launch that finds them off
// may have to wait 0.2 s.
bool counters_worth_keeping(const struct turns *turns, int64_t now_ns) {
  return !turns->novel_ns || now_ns - turns->novel_ns < SETTLED || counters_thin(turns);
}

bool stalls_lacking(const struct turns *turns) {
  return turns->need.no_stalls_ns > WANTED_SHARE * turns->need.recent_ns;
}

// Each turn asks for more at stake than the last, so set-up kernels cannot use the turns up.
bool stalls_due(const struct turns *turns, int64_t now_ns) {
  const struct need *need = &turns->need;
  return may_sample_stalls(turns, now_ns) && stalls_lacking(turns) &&
         need->no_stalls_ns >= (double)(LEAST_STAKE << 3 * MIN(turns->stall_turns, 2)) &&
         (!counters_thin(turns) || turns->has_replayed ||
          turns->bursts_since_stalls >= MOST_BURSTS_BEFORE_STALLS || !may_burst(turns, now_ns));
}

bool stall_turn_over(const struct turns *turns, int64_t now_ns) {
  int64_t length_ns = now_ns - turns->evidence.stall_turn.start_ns;
  return length_ns > LONGEST_STALL_TURN || (length_ns > SHORTEST_STALL_TURN &&
                                            turns->ended >= turns->novel && !stalls_lacking(turns));
}
