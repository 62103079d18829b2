// A hold gets a goal, a trial or a replay, when it begins. If something prevents it, the goal is
// dropped and the reason is counted.
#include "collector/scheduler/replay_policy.h"

#include "collector/scheduler/policy.h"
#include "schema/base/array.h"
#include "schema/base/demangle.h"
#include "schema/names.h"

#include <inttypes.h>
#include <stdio.h>
#include <stdlib.h>

static const char *const reasons[REFUSAL_COUNT] = {
    [REFUSED_GRAPH] = "a graph's nodes cannot be replayed one by one. A kernel that is launched "
                      "twice outside its graph is replayed there",
    [REFUSED_COMMUNICATION] = "communication kernels would hang",
    [REFUSED_SHARING] = "memory was shared with another process or GPU, which replay could corrupt",
    [REFUSED_PINNED] =
        "replay would undo what other threads write to pinned or managed memory meanwhile. Stop "
        "such writers (in PyTorch, pin_memory=False), or if there are none, add --deep-pinned",
    [REFUSED_UNWATCHED] =
        "kernels here can reach host memory that gpucollect cannot watch (malloc memory under HMM "
        "or on Grace, or a pool on the host), and replay could corrupt it. If they use none of it, "
        "add --deep-no-system-memory",
    [REFUSED_TRIAL] = "the first launch did not finish alone within 1 s, so it may wait for "
                      "something. If it is only slow, name it with --kernel and add --deep-first",
    [REFUSED_BUSY] = "the GPU did not fall idle, or its counters were not free",
    [REFUSED_TIME] =
        "the time limit was reached. Raise --deep-limit, or narrow the choice with --kernel",
};

bool replay_policy_configure(struct replay_policy *replay,
                             const struct replay_policy_options *options, struct error *error) {
  const char *kernel = options->kernel;
  char message[128];
  *replay = (struct replay_policy){.enabled = true,
                                   .despite_pinned = options->despite_pinned,
                                   .despite_unwatched = options->despite_unwatched,
                                   .skips_trial = options->skips_trial,
                                   .limit_ns = options->limit_ns ?: policy.replay_limit_ns};
  int failure = kernel ? regcomp(&replay->only, kernel, REG_EXTENDED | REG_NOSUB) : 0;
  replay->narrowed = kernel && !failure;
  if (failure) regerror(failure, &replay->only, message, sizeof message);
  return !failure || FAIL(error, "--kernel: %s", message);
}

void replay_policy_free(struct replay_policy *replay) {
  if (replay->narrowed) regfree(&replay->only);
  hashmap_clear(&replay->held);
  hashmap_clear(&replay->proven);
}

static enum command_kind refuse(struct replay_policy *replay, enum refusal refusal) {
  replay->refusals[refusal]++;
  return COMMAND_GO;
}

static enum command_kind unless_hazardous(struct replay_policy *replay, int64_t hazards,
                                          enum command_kind goal) {
  if (hazards & HAZARD_PEER_WRITERS) return refuse(replay, REFUSED_SHARING);
  if (hazards & HAZARD_UNWATCHED_MEMORY && !replay->despite_unwatched)
    return refuse(replay, REFUSED_UNWATCHED);
  return hazards & HAZARD_HOST_WRITERS && !replay->despite_pinned ? refuse(replay, REFUSED_PINNED)
                                                                  : goal;
}

static enum command_kind choose_goal(struct replay_policy *replay,
                                     const struct replay_attempt *attempt, int64_t hazards,
                                     const char *symbol) {
  bool first = attempt->reason == HOLD_FIRST_LAUNCH;
  // If the first launch had no successful trial, the reason has been counted already.
  if (!first && hashmap_find(&replay->proven, attempt->key, sizeof attempt->key) == UNKNOWN)
    return COMMAND_GO;
  char *name = symbol_demangle(symbol, true), *bare = symbol_demangle(symbol, false);
  bool wanted = name && bare && (!replay->narrowed || !regexec(&replay->only, name, 0, nullptr, 0));
  bool communicates = wanted && communication_library(bare);
  free(name);
  free(bare);
  if (!wanted || replay->failures_in_a_row >= policy.most_replay_failures) return COMMAND_GO;
  if (communicates) return refuse(replay, REFUSED_COMMUNICATION);
  if (replay->spent_ns >= replay->limit_ns) return refuse(replay, REFUSED_TIME);
  return unless_hazardous(replay, hazards,
                          first && !replay->skips_trial ? COMMAND_TRIAL : COMMAND_REPLAY);
}

struct replay_attempt replay_policy_begin(struct replay_policy *replay, int64_t process,
                                          const struct request_message *request,
                                          const char *symbol) {
  struct replay_attempt attempt = {{process, request->ordinal, request->key},
                                   (enum hold_reason)request->reason};
  if (!replay->enabled) return attempt;
  if (request->reason == HOLD_FIRST_GRAPH_LAUNCH) refuse(replay, REFUSED_GRAPH);
  if (request->reason != HOLD_FIRST_LAUNCH && request->reason != HOLD_SECOND_LAUNCH) return attempt;
  // When two threads make a kernel's first two launches at once, either may be held first. The one
  // that is held first also runs first, so it gets the trial, and the other the replay.
  bool first = hashmap_find(&replay->held, attempt.key, sizeof attempt.key) == UNKNOWN;
  if (first) hashmap_add(&replay->held, attempt.key, sizeof attempt.key, 0);
  attempt.reason = first ? HOLD_FIRST_LAUNCH : HOLD_SECOND_LAUNCH;
  attempt.goal = choose_goal(replay, &attempt, request->hazards, symbol);
  return attempt;
}

// Other threads run until a drain blocks them, so the hazards are checked again after it.
void replay_policy_check(struct replay_policy *replay, struct replay_attempt *attempt,
                         const struct request_message *request, int64_t now_ns) {
  if (request->drained && !attempt->drained_ns) attempt->drained_ns = now_ns;
  if (attempt->goal == COMMAND_REPLAY)
    attempt->goal = unless_hazardous(replay, request->hazards, COMMAND_REPLAY);
}

void replay_policy_end(struct replay_policy *replay, const struct replay_attempt *attempt,
                       enum command_kind last_command, bool succeeded, int64_t now_ns) {
  if (attempt->goal == COMMAND_GO) return;
  if (last_command != attempt->goal) {
    refuse(replay, REFUSED_BUSY);
    return;
  }
  replay->spent_ns += MAX(0, now_ns - attempt->drained_ns);
  if (attempt->goal == COMMAND_REPLAY) {
    replay->replays += succeeded;
    replay->failures_in_a_row = succeeded ? 0 : replay->failures_in_a_row + 1;
  } else if (!succeeded) {
    refuse(replay, REFUSED_TRIAL);
  }
  if (succeeded && hashmap_find(&replay->proven, attempt->key, sizeof attempt->key) == UNKNOWN)
    hashmap_add(&replay->proven, attempt->key, sizeof attempt->key, 0);
}

void replay_policy_add_notes(const struct replay_policy *replay, struct writer *writer) {
  bool any = replay->replays || replay->failures_in_a_row;
  for (enum refusal refusal = 0; refusal < REFUSAL_COUNT; refusal++) {
    int64_t count = replay->refusals[refusal];
    if (!count) continue;
    char text[400];
    snprintf(text, sizeof text, "%" PRId64 " %s%s not replayed: %s.", count,
             refusal == REFUSED_GRAPH ? "CUDA graph" : "kernel", count == 1 ? " was" : "s were",
             reasons[refusal]);
    writer_note(writer, NOTE_REPLAY, text);
    any = true;
  }
  if (replay->narrowed && !any)
    writer_note(writer, NOTE_REPLAY, "Nothing that --kernel names was replayed.");
}
