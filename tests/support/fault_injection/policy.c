// Takes the place of collector/scheduler/policy.c, and hands over at random moments.
#include "collector/scheduler/policy.h"

#include "schema/base/hash.h"

#define LONGEST_TURN (100 * MILLISECOND)
enum { MOST_TURNS = 2 }; // since each costs a run half a second

// The same each time that it is asked about one turn.
static int64_t length_ns(const struct turns *turns, uint64_t purpose) {
  return (int64_t)(hash_step(hash_step((uint64_t)turns->began_ns, purpose),
                             (uint64_t)turns->stall_turns) %
                   LONGEST_TURN);
}

bool may_wait_for_counters(const struct turns *turns, int64_t overdraft_ns, int64_t now_ns) {
  return !sampler_is(&turns->sampler, SAMPLER_GONE) && !turns->stall_turns;
}

bool may_burst(const struct turns *turns, int64_t now_ns) { return true; }
bool counters_thin(const struct turns *turns) { return false; }
bool counters_worth_keeping(const struct turns *turns, int64_t now_ns) {
  return length_ns(turns, 4) % 2;
}
bool stalls_lacking(const struct turns *turns) { return true; }

bool may_sample_stalls(const struct turns *turns, int64_t now_ns) {
  return turns->sampler.has_sampled && !sampler_is(&turns->sampler, SAMPLER_GONE) &&
         !turns->stalls_broken && turns->stall_turns < MOST_TURNS;
}

int64_t background_interval_ns(const struct turns *turns, int64_t now_ns) {
  return !turns->bursts_since_stalls && length_ns(turns, 1) % 2 ? 5 * MICROSECOND : 0;
}

bool stalls_due(const struct turns *turns, int64_t now_ns) {
  return may_sample_stalls(turns, now_ns) &&
         now_ns - turns->evidence.stall_turn.end_ns > length_ns(turns, 2);
}

bool stall_turn_over(const struct turns *turns, int64_t now_ns) {
  return now_ns - turns->evidence.stall_turn.start_ns > length_ns(turns, 3);
}
