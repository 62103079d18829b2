// Follows what happens on one GPU, and does what needs no help from the program.
#include "collector/scheduler/scheduler.h"

#include "collector/scheduler/policy.h"

#include <stdio.h>

#define REVIEW_EVERY (25 * MILLISECOND)
#define LINGER (3 * MILLISECOND)
#define STILL_ACTIVE (600 * MILLISECOND)
#define SUMMONS_PATIENCE SECOND

void turns_init(struct turns *turns, const char *uuid, const struct sampler *sampler,
                int64_t began_ns) {
  *turns = (struct turns){.sampler = *sampler,
                          .began_ns = began_ns,
                          .lock = LOCK_NONE,
                          .launcher = UNKNOWN,
                          .replay_owner = UNKNOWN,
                          .stall_owner = UNKNOWN};
  snprintf(turns->uuid, sizeof turns->uuid, "%s", uuid);
}

void turns_free(struct turns *turns) {
  sampler_end(&turns->sampler);
  lock_release(&turns->lock, clock_steady_ns());
  evidence_free(&turns->evidence);
}

bool turns_lock(struct turns *turns, int64_t now_ns) {
  return lock_take(&turns->lock, turns->uuid, now_ns);
}

static void command(struct turns *turns, enum sampler_verb verb, int64_t interval_ns) {
  sampler_command(&turns->sampler, verb, interval_ns, turns->uuid);
}

void turns_start_burst(struct turns *turns, int64_t interval_ns, bool aimed, int64_t now_ns) {
  if (!sampler_takes_commands(&turns->sampler) || turns->stall_owner != UNKNOWN ||
      turns->replay_owner != UNKNOWN || !turns_lock(turns, now_ns))
    return;
  command(turns, SAMPLER_BURST, interval_ns);
  turns->burst_is_aimed = aimed;
  turns->bursts_since_stalls++;
}

bool turns_release_counters(struct turns *turns) {
  if (sampler_is(&turns->sampler, SAMPLER_OFF)) return true;
  if (sampler_takes_commands(&turns->sampler)) command(turns, SAMPLER_RELEASE, 0);
  return false;
}

void turns_review(struct turns *turns, int64_t now_ns) {
  turns->need = evidence_need(&turns->evidence, turns->sampler.status.interval_ns);
  turns->reviewed_ns = now_ns;
}

void turns_end_stall_turn(struct turns *turns, int64_t now_ns) {
  turns->stall_owner = UNKNOWN;
  turns->lock.needed_ns = turns->evidence.stall_turn.end_ns = now_ns;
  turns->bursts_since_stalls = 0;
  turns->summoned_ns = 0;
}

void turns_warm(struct turns *turns, int64_t now_ns) {
  if (!turns->sampler.commands_sent && turns_lock(turns, now_ns))
    command(turns, SAMPLER_PREPARE, USUAL_INTERVAL);
}

// Correlation ids rise within a process, and mean nothing between two.
void turns_follow(struct turns *turns, int64_t process) {
  if (turns->launcher != process) turns->launched = turns->novel = turns->ended = 0;
  turns->launcher = process;
}

void turns_launch(struct turns *turns, int64_t process, int64_t correlation, int64_t now_ns) {
  turns_follow(turns, process);
  turns->launched = MAX(turns->launched, correlation);
  turns->heard_ns = now_ns;
}

void turns_kernel(struct turns *turns, int64_t process, const struct kernel_message *kernel,
                  int64_t config, int64_t function, bool in_graph) {
  if (process == turns->launcher) turns->ended = MAX(turns->ended, kernel->correlation);
  turns->quiet_ns = MAX(turns->quiet_ns, kernel->end_ns);
  evidence_kernel(&turns->evidence, config, function, in_graph,
                  (struct span){kernel->start_ns, kernel->end_ns});
}

void turns_sampler_read(struct turns *turns, int64_t samples) {
  const struct status_message *status = &turns->sampler.status;
  turns->samples_taken += samples;
  if (status->bursts_lost != turns->bursts_lost) {
    turns->samples_taken += BURST_SAMPLES;
    turns->bursts_lost = status->bursts_lost;
    evidence_distrust(&turns->evidence);
  } else if (status->state == SAMPLER_SAMPLING || status->state == SAMPLER_DECODING) {
    evidence_burst(&turns->evidence,
                   (struct burst){status->start_ns, status->end_ns, status->interval_ns});
  }
}

void turns_window_closed(struct turns *turns, int64_t process) {
  if (turns->launcher == process) turns->heard_ns = 0;
}

void turns_process_gone(struct turns *turns, int64_t process, int64_t now_ns) {
  if (turns->stall_owner == process) {
    turns_end_stall_turn(turns, now_ns);
    lock_await_teardown(&turns->lock, now_ns);
  }
  if (turns->replay_owner == process) {
    turns->replay_owner = UNKNOWN;
    lock_await_teardown(&turns->lock, now_ns);
  }
  if (turns->launcher != process) return;
  turns_follow(turns, UNKNOWN);
  turns->heard_ns = 0;
  if (sampler_is(&turns->sampler, SAMPLER_SAMPLING)) command(turns, SAMPLER_STOP, 0);
}

static int64_t summon(struct turns *turns, int64_t process, bool *after_sync, int64_t now_ns) {
  *after_sync = now_ns < turns->next_drain_ns;
  if (now_ns - turns->summoned_ns < SUMMONS_PATIENCE ||
      (*after_sync && now_ns < turns->next_sync_drain_ns))
    return UNKNOWN;
  turns->summoned_ns = now_ns;
  return process;
}

static void tick_counters(struct turns *turns, bool active, int64_t now_ns) {
  const struct status_message *status = &turns->sampler.status;
  bool novel_running = turns->ended < turns->novel && turns->novel <= turns->launched;
  // Outside a window, nothing is heard of a program that may be busy.
  bool idle = !active && turns->heard_ns;
  int64_t background_ns = active ? background_interval_ns(turns, now_ns) : 0;
  if (novel_running && may_burst(turns, now_ns)) {
    // If a whole burst has passed and no kernel has been seen to end, the kernels are long.
    bool slow = turns->quiet_ns < status->start_ns &&
                status->end_ns - status->start_ns >= BURST_SAMPLES * status->interval_ns;
    // Otherwise, that the kernels so far were long says nothing of a new one.
    turns_start_burst(turns, slow ? COARSE_INTERVAL : MIN(turns->need.interval_ns, USUAL_INTERVAL),
                      true, now_ns);
  } else if (background_ns && may_burst(turns, now_ns)) {
    turns_start_burst(turns, background_ns, false, now_ns);
  } else if (!idle && !counters_worth_keeping(turns, now_ns)) {
    turns_release_counters(turns);
  }
}

int64_t turns_tick(struct turns *turns, bool *after_sync, int64_t now_ns) {
  if (turns->holds) return UNKNOWN;
  if (now_ns - turns->reviewed_ns > REVIEW_EVERY) turns_review(turns, now_ns);
  if (turns->retry_after_sync) {
    turns->retry_after_sync = false;
    return summon(turns, turns->launcher, after_sync, now_ns);
  }
  if (turns->stall_owner != UNKNOWN)
    return stall_turn_over(turns, now_ns) && !turns->stalls_broken
               ? summon(turns, turns->stall_owner, after_sync, now_ns)
               : UNKNOWN;
  if (sampler_is(&turns->sampler, SAMPLER_GONE)) lock_release(&turns->lock, now_ns);
  // Idle samples cost as much to decode as any, and the next novel kernel would wait for that.
  if (sampler_is(&turns->sampler, SAMPLER_SAMPLING) && turns->burst_is_aimed &&
      turns->ended >= MAX(turns->launched, turns->novel) && now_ns - turns->quiet_ns > LINGER)
    command(turns, SAMPLER_STOP, 0);
  if (!sampler_is(&turns->sampler, SAMPLER_READY) && !sampler_is(&turns->sampler, SAMPLER_OFF))
    return UNKNOWN;
  if (lock_is_due(&turns->lock, now_ns) && turns->replay_owner == UNKNOWN) {
    if (turns_release_counters(turns)) lock_release(&turns->lock, now_ns);
    return UNKNOWN;
  }
  // A summons needs a launch to answer it. When one goes unanswered, bursts get their chance.
  bool launching = now_ns - turns->heard_ns < STILL_ACTIVE;
  bool ignored = turns->summoned_ns && now_ns - turns->summoned_ns > SUMMONS_PATIENCE;
  if (launching && !ignored && stalls_due(turns, now_ns) &&
      now_ns >= MIN(turns->next_drain_ns, turns->next_sync_drain_ns) && turns_lock(turns, now_ns)) {
    if (turns_release_counters(turns)) return summon(turns, turns->launcher, after_sync, now_ns);
  } else {
    tick_counters(turns, launching || turns->ended < turns->launched, now_ns);
  }
  return UNKNOWN;
}
