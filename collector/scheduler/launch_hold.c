// Each answer looks afresh at the state of the GPU, so a hold keeps almost none of its own.
#include "collector/scheduler/launch_hold.h"

#include "collector/scheduler/policy.h"

#define QUICK_START (10 * MILLISECOND)
#define LONGEST_HOLD (2 * SECOND) // below the injected library's own patience
#define FIRST_DRAIN_PATIENCE (400 * MILLISECOND)
#define LONGEST_DRAIN_PATIENCE (2 * SECOND)
#define SYNC_DRAIN_PATIENCE (5 * MILLISECOND)
#define REST_AFTER_FAILED_DRAIN 50 // times its length

static int64_t drain_patience_ns(const struct turns *turns) {
  return MIN(FIRST_DRAIN_PATIENCE << MIN(turns->drains_timed_out, 8), LONGEST_DRAIN_PATIENCE);
}

void orders_begin(struct turns *turns, struct hold *hold, int64_t now_ns) {
  hold->since_ns = now_ns;
  turns->holds++;
  turns->summoned_ns = 0;
  turns_follow(turns, hold->process);
  if (!is_first(hold->ask.reason)) return;
  turns->novel = hold->ask.correlation;
  turns->novel_ns = now_ns;
  turns->unreviewed = true;
}

static struct order_message order(const struct hold *hold, enum order what) {
  return (struct order_message){hold->ask.hold, what, 0};
}

// A drain that fails has cost its whole patience, so the next is put off, and is more patient.
// Just after the program's own sync the GPU is likely idle, so a brief try costs nearly nothing.
static struct order_message drain(struct turns *turns, struct hold *hold, int64_t now_ns) {
  bool blind = now_ns >= turns->next_drain_ns;
  if (hold->drain_ordered ||
      !(blind || (hold->ask.after_sync && now_ns >= turns->next_sync_drain_ns)))
    return order(hold, ORDER_GO);
  hold->drain_ordered = true;
  return (struct order_message){hold->ask.hold, ORDER_DRAIN,
                                blind ? drain_patience_ns(turns) : SYNC_DRAIN_PATIENCE};
}

static void note_failed_drain(struct turns *turns, int64_t cost_ns, int64_t now_ns) {
  if (now_ns < turns->next_drain_ns) {
    turns->next_sync_drain_ns =
        now_ns + REST_AFTER_FAILED_DRAIN * MAX(cost_ns, SYNC_DRAIN_PATIENCE);
    return;
  }
  turns->next_drain_ns = now_ns + REST_AFTER_FAILED_DRAIN * MAX(cost_ns, SYNC_DRAIN_PATIENCE);
  turns->retry_after_sync = true;
  turns->drains_timed_out += cost_ns >= drain_patience_ns(turns);
}

static struct order_message answer_in_stall_turn(struct turns *turns, struct hold *hold,
                                                 int64_t now_ns) {
  bool novel =
      is_first(hold->ask.reason) && hold->ask.reason != ASK_GRAPH &&
      (turns->stalls_dense || may_wait_for_counters(turns, COUNTERS_OVERDRAFT / 2, now_ns));
  if (hold->handed_over || turns->stalls_broken ||
      !(novel || hold->ask.drained || stall_turn_over(turns, now_ns)))
    return order(hold, ORDER_GO);
  if (!hold->ask.drained) return drain(turns, hold, now_ns);
  hold->handed_over = true;
  hold->aimed_ns = novel ? now_ns : 0;
  return order(hold, ORDER_STOP_STALLS);
}

static struct order_message hand_to_stalls(struct turns *turns, struct hold *hold, int64_t now_ns) {
  if (!turns_lock(turns, now_ns)) return order(hold, ORDER_GO);
  if (!turns_release_counters(turns)) return order(hold, ORDER_NONE);
  hold->handed_over = true;
  turns->stall_owner = hold->process;
  turns->stall_turns++;
  turns->evidence.stall_turn = (struct span){now_ns, INT64_MAX};
  // A graph's turn lasts for one launch, in which short kernels would get too few samples.
  turns->stalls_dense = hold->ask.reason == ASK_GRAPH &&
                        2 * turns->evidence.short_launches > turns->evidence.launches;
  return (struct order_message){hold->ask.hold, ORDER_START_STALLS, .dense = turns->stalls_dense};
}

static struct order_message aim_burst(struct turns *turns, struct hold *hold, int64_t now_ns) {
  const struct status_message *status = &turns->sampler.status;
  bool novel = is_first(hold->ask.reason), sampling = sampler_is(&turns->sampler, SAMPLER_SAMPLING);
  // After a drain, the records of a graph's first launch tell how long its kernels are.
  bool unknown = novel && !(hold->ask.reason == ASK_GRAPH_AGAIN && hold->ask.drained);
  if (novel && !unknown) turns_review(turns, now_ns);
  int64_t interval_ns = unknown                       ? USUAL_INTERVAL
                        : turns->need.current_will_do ? status->interval_ns
                                                      : turns->need.interval_ns;
  // Any burst with some time left will do for a kernel whose length is not yet known.
  int64_t wanted_ns = BURST_SAMPLES * interval_ns / 6;
  if (sampling && (novel || status->interval_ns == interval_ns) &&
      status->end_ns - now_ns >= wanted_ns) {
    turns->burst_is_aimed &= novel;
    return order(hold, ORDER_GO);
  }
  // Starting a sampler that is ready takes a millisecond, which no allowance need cover.
  if (sampler_is(&turns->sampler, SAMPLER_READY) && status->interval_ns == interval_ns &&
      may_burst(turns, now_ns))
    hold->quick_until_ns = now_ns + QUICK_START;
  if (now_ns < hold->quick_until_ns) {
    if (sampler_is(&turns->sampler, SAMPLER_READY))
      turns_start_burst(turns, interval_ns, novel, now_ns);
    return order(hold, ORDER_NONE);
  }
  if (!hold->aimed_ns && may_wait_for_counters(turns, 0, now_ns)) hold->aimed_ns = now_ns;
  if (!hold->aimed_ns ||
      !may_wait_for_counters(turns, COUNTERS_OVERDRAFT - (now_ns - hold->aimed_ns), now_ns))
    return order(hold, ORDER_GO);
  // A burst is cut short only when the GPU is known to be idle.
  if (!sampling || hold->ask.drained) turns_start_burst(turns, interval_ns, novel, now_ns);
  return order(hold, ORDER_NONE);
}

// CUPTI names a function in stall samples only if the sampler was on for its first launch from a
// graph. So here stalls go first, and counters wait for the second launch.
static struct order_message meet_graph(struct turns *turns, struct hold *hold, int64_t now_ns) {
  bool preparing = !turns->sampler.has_sampled && turns->sampler.commands_sent &&
                   !sampler_takes_commands(&turns->sampler) &&
                   !sampler_is(&turns->sampler, SAMPLER_GONE);
  if (preparing) return order(hold, ORDER_NONE);
  // A program that makes graph after graph most likely puts the same functions in each.
  bool rested = now_ns - turns->graph_turn_ns > LATER_STALL_TURNS;
  if (rested && !hold->aimed_ns && !hold->handed_over && may_sample_stalls(turns, now_ns)) {
    struct order_message next =
        hold->ask.drained ? hand_to_stalls(turns, hold, now_ns) : drain(turns, hold, now_ns);
    if (next.order == ORDER_START_STALLS) turns->graph_turn_ns = now_ns;
    if (next.order != ORDER_GO) return next;
  }
  return aim_burst(turns, hold, now_ns);
}

struct order_message orders_next(struct turns *turns, struct hold *hold, int64_t now_ns) {
  if (turns->stall_owner == hold->process && !hold->ask.stalls_running)
    turns_end_stall_turn(turns, now_ns);
  if (turns->stall_owner == hold->process) return answer_in_stall_turn(turns, hold, now_ns);
  if (turns->stall_owner != UNKNOWN || turns->replay_owner != UNKNOWN ||
      now_ns - hold->since_ns > LONGEST_HOLD)
    return order(hold, ORDER_GO);
  if (hold->ask.reason == ASK_GRAPH) return meet_graph(turns, hold, now_ns);
  if (is_first(hold->ask.reason)) return aim_burst(turns, hold, now_ns);
  if (hold->handed_over) return order(hold, ORDER_GO);
  turns_review(turns, now_ns);
  bool may_aim = hold->aimed_ns || may_wait_for_counters(turns, 0, now_ns);
  if (!hold->ask.drained) {
    bool may_stall = may_sample_stalls(turns, now_ns);
    // Until a drain, the records of what was launched last have not all arrived.
    bool worth = (may_stall && (turns->unreviewed || stalls_lacking(turns))) ||
                 (may_aim && (turns->unreviewed || counters_thin(turns)));
    return worth ? drain(turns, hold, now_ns) : order(hold, ORDER_GO);
  }
  turns->unreviewed = false;
  if (!hold->aimed_ns && stalls_due(turns, now_ns)) return hand_to_stalls(turns, hold, now_ns);
  bool worth =
      counters_thin(turns) && (turns->need.current_will_do || turns->need.thin_ns >= LEAST_STAKE);
  return may_aim && worth ? aim_burst(turns, hold, now_ns) : order(hold, ORDER_GO);
}

void orders_end(struct turns *turns, int64_t process, const struct hold *hold,
                const struct resume_message *resume, int64_t now_ns) {
  if (hold) {
    if (hold->aimed_ns) turns->counters_cost_ns += MAX(0, now_ns - hold->aimed_ns);
    turns->holds--;
    // An order to start or stop that left things as they were has failed.
    turns->stalls_broken |= hold->handed_over && turns->stall_owner == process &&
                            hold->ask.stalls_running == resume->stalls_running;
    turns->has_drained |= hold->ask.drained;
    if (hold->drain_ordered && !hold->ask.drained)
      note_failed_drain(turns, resume->cost_ns, now_ns);
    if (hold->handed_over && resume->stalls_running)
      turns->evidence.stall_turn.start_ns = now_ns - MILLISECOND;
  }
  if (turns->stall_owner == process && !resume->stalls_running) turns_end_stall_turn(turns, now_ns);
}
