// Replaces collector/scheduler/rules.c with rules that switch samplers at random moments.
#include "collector/scheduler/rules.h"

#include "schema/base/hash.h"

#define LONGEST_SLOT (100 * MILLISECOND)
enum { MOST_SLOTS = 2 }; // since each costs a run half a second

// Returns a random length that stays the same throughout one slot.
static int64_t length_ns(const struct scheduler *scheduler, uint64_t purpose) {
  return (int64_t)(hash_step(hash_step((uint64_t)scheduler->began_ns, purpose),
                             (uint64_t)scheduler->pc_slots) %
                   LONGEST_SLOT);
}

bool rules_may_wait_for_pm(const struct scheduler *scheduler, int64_t waited_ns) {
  return !sampler_is(scheduler, PM_SAMPLER_GONE) && !scheduler->pc_slots;
}

bool rules_worth_awaiting_burst(const struct scheduler *scheduler) { return false; }
bool rules_can_afford_pc_slot(const struct scheduler *scheduler) { return true; }
int64_t rules_first_interval_ns(const struct scheduler *scheduler) { return 50 * MICROSECOND; }
int64_t rules_repeat_interval_ns(const struct scheduler *scheduler) { return 20 * MICROSECOND; }
bool rules_may_burst(const struct scheduler *scheduler, int64_t now_ns) { return true; }
bool rules_pm_undersampled(const struct scheduler *scheduler) { return false; }
bool rules_keep_pm_enabled(const struct scheduler *scheduler, int64_t now_ns) {
  return length_ns(scheduler, 4) % 2;
}
bool rules_pc_undersampled(const struct scheduler *scheduler) { return true; }

bool rules_may_pc_sample(const struct scheduler *scheduler, int64_t now_ns) {
  return scheduler->sampler.has_sampled && !sampler_is(scheduler, PM_SAMPLER_GONE) &&
         !scheduler->pc_sampling_broken && scheduler->pc_slots < MOST_SLOTS;
}

bool rules_may_pc_sample_graph(const struct scheduler *scheduler, int64_t now_ns) {
  return rules_may_pc_sample(scheduler, now_ns);
}

int64_t rules_background_interval_ns(const struct scheduler *scheduler, int64_t now_ns) {
  return !scheduler->bursts_since_pc_slot && length_ns(scheduler, 1) % 2 ? 5 * MICROSECOND : 0;
}

bool rules_pc_slot_due(const struct scheduler *scheduler, int64_t now_ns) {
  return rules_may_pc_sample(scheduler, now_ns) &&
         now_ns - scheduler->coverage.pc_slot.end_ns > length_ns(scheduler, 2);
}

bool rules_pc_slot_over(const struct scheduler *scheduler, int64_t now_ns) {
  return now_ns - scheduler->coverage.pc_slot.start_ns > length_ns(scheduler, 3);
}
