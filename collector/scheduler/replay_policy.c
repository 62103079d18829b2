// A hold gets a goal when it begins, and drops it, with a reason, if the way is barred.
#include "collector/scheduler/replay_policy.h"

#include "schema/base/demangle.h"
#include "schema/names.h"

#include <inttypes.h>
#include <stdio.h>
#include <stdlib.h>

#define DEFAULT_LIMIT (120 * SECOND)
#define DRAIN_PATIENCE (2 * SECOND)
// A replay runs the kernel a dozen times or more, so a longer one would hold the program too long.
#define TRIAL_PATIENCE SECOND
#define RELEASE_PATIENCE (2 * SECOND) // below the injected library's own patience
enum { MOST_FAILURES_IN_A_ROW = 3 };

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

bool deep_configure(struct deep *deep, const struct deep_options *options, struct error *error) {
  const char *kernel = options->kernel;
  char message[128];
  *deep = (struct deep){.enabled = true,
                        .despite_pinned = options->despite_pinned,
                        .despite_unwatched = options->despite_unwatched,
                        .skips_trial = options->skips_trial,
                        .limit_ns = options->limit_ns ?: DEFAULT_LIMIT};
  int fault = kernel ? regcomp(&deep->only, kernel, REG_EXTENDED | REG_NOSUB) : 0;
  deep->narrowed = kernel && !fault;
  if (fault) regerror(fault, &deep->only, message, sizeof message);
  return !fault || FAIL(error, "--kernel: %s", message);
}

void deep_free(struct deep *deep) {
  if (deep->narrowed) regfree(&deep->only);
  hashmap_clear(&deep->proven);
}

#define KEY_OF(hold)                                                                               \
  (int64_t[]){(hold)->process, (hold)->ask.ordinal, (hold)->ask.key}, sizeof(int64_t[3])

static enum order refuse(struct deep *deep, enum refusal refusal) {
  deep->refusals[refusal]++;
  return ORDER_GO;
}

static enum order unless_exposed(struct deep *deep, const struct hold *hold, enum order goal) {
  int64_t exposure = hold->ask.exposure;
  if (exposure & EXPOSED_TO_PEERS) return refuse(deep, REFUSED_SHARING);
  if (exposure & EXPOSED_UNWATCHED && !deep->despite_unwatched)
    return refuse(deep, REFUSED_UNWATCHED);
  return exposure & EXPOSED_TO_HOST && !deep->despite_pinned ? refuse(deep, REFUSED_PINNED) : goal;
}

static enum order choose_goal(struct deep *deep, const struct hold *hold, const char *symbol) {
  bool first = hold->ask.reason == ASK_NOVEL;
  // Whatever stopped the first launch has been counted already.
  if (!first && hashmap_find(&deep->proven, KEY_OF(hold)) == UNKNOWN) return ORDER_GO;
  char *name = symbol_demangle(symbol, true), *bare = symbol_demangle(symbol, false);
  bool wanted = name && bare && (!deep->narrowed || !regexec(&deep->only, name, 0, NULL, 0));
  bool communicates = wanted && communication_library(bare);
  free(name);
  free(bare);
  if (!wanted || deep->failures_in_a_row >= MOST_FAILURES_IN_A_ROW) return ORDER_GO;
  if (communicates) return refuse(deep, REFUSED_COMMUNICATION);
  if (deep->spent_ns >= deep->limit_ns) return refuse(deep, REFUSED_TIME);
  return unless_exposed(deep, hold, first && !deep->skips_trial ? ORDER_TRY : ORDER_REPLAY);
}

void deep_begin(struct deep *deep, struct hold *hold, const char *symbol) {
  if (!deep->enabled) return;
  if (hold->ask.reason == ASK_GRAPH) refuse(deep, REFUSED_GRAPH);
  if (hold->ask.reason == ASK_NOVEL || hold->ask.reason == ASK_WARM)
    hold->goal = choose_goal(deep, hold, symbol);
}

// Replay needs the counters to itself, so both samplers go off first. ORDER_GO if it cannot be.
static enum order clear_the_way(struct turns *turns, struct hold *hold, int64_t now_ns) {
  if (turns->stall_owner == hold->process && !hold->ask.stalls_running)
    turns_end_stall_turn(turns, now_ns);
  if (turns->stall_owner == hold->process && !hold->handed_over) {
    hold->handed_over = true;
    return ORDER_STOP_STALLS;
  }
  if (now_ns - hold->since_ns > RELEASE_PATIENCE || turns->stall_owner == hold->process)
    return ORDER_GO;
  if (turns->stall_owner != UNKNOWN || turns->replay_owner != UNKNOWN ||
      !turns_lock(turns, now_ns) || !turns_release_counters(turns))
    return ORDER_NONE;
  turns->replay_owner = hold->process;
  return ORDER_REPLAY;
}

struct order_message deep_next(struct deep *deep, struct turns *turns, struct hold *hold,
                               int64_t now_ns) {
  // If the sampler cannot have the counters, neither can a replay, and its note says why.
  if (sampler_is(&turns->sampler, SAMPLER_GONE)) hold->goal = ORDER_GO;
  if (hold->goal != ORDER_GO && !hold->drain_ordered) {
    hold->drain_ordered = true;
    hold->since_ns = 0;
    return (struct order_message){hold->ask.hold, ORDER_DRAIN, DRAIN_PATIENCE};
  }
  hold->since_ns = hold->since_ns ?: now_ns;
  if (hold->goal != ORDER_GO && !hold->ask.drained) hold->goal = refuse(deep, REFUSED_BUSY);
  // Other threads went on until the gate closed.
  if (hold->goal == ORDER_REPLAY) hold->goal = unless_exposed(deep, hold, ORDER_REPLAY);
  struct order_message next = {hold->ask.hold, ORDER_GO};
  if (hold->goal == ORDER_REPLAY) {
    next.order = clear_the_way(turns, hold, now_ns);
    if (next.order == ORDER_GO) hold->goal = refuse(deep, REFUSED_BUSY);
  } else if (hold->ask.reason != ASK_WARM) {
    next = orders_next(turns, hold, now_ns);
    if (next.order == ORDER_GO)
      next = (struct order_message){hold->ask.hold, hold->goal, TRIAL_PATIENCE};
  }
  hold->goal_ordered = next.order == ORDER_TRY || next.order == ORDER_REPLAY;
  return next;
}

void deep_end(struct deep *deep, struct turns *turns, const struct hold *hold,
              const struct resume_message *resume, int64_t now_ns) {
  if (turns->replay_owner == hold->process) turns->replay_owner = UNKNOWN;
  if (!hold->goal_ordered) return;
  deep->spent_ns += MAX(0, now_ns - hold->since_ns);
  if (hold->goal == ORDER_REPLAY) {
    deep->replays += !!resume->succeeded;
    turns->has_replayed |= resume->succeeded;
    deep->failures_in_a_row = resume->succeeded ? 0 : deep->failures_in_a_row + 1;
  } else if (!resume->succeeded) {
    refuse(deep, REFUSED_TRIAL);
  }
  if (resume->succeeded && hashmap_find(&deep->proven, KEY_OF(hold)) == UNKNOWN)
    hashmap_add(&deep->proven, KEY_OF(hold), 0);
}

void deep_add_notes(const struct deep *deep, struct writer *writer) {
  bool any = deep->replays || deep->failures_in_a_row;
  for (enum refusal refusal = 0; refusal < REFUSAL_COUNT; refusal++) {
    int64_t count = deep->refusals[refusal];
    if (!count) continue;
    char text[400];
    snprintf(text, sizeof text, "%" PRId64 " %s%s not replayed: %s.", count,
             refusal == REFUSED_GRAPH ? "CUDA graph" : "kernel", count == 1 ? " was" : "s were",
             reasons[refusal]);
    writer_note(writer, NOTE_REPLAY, text);
    any = true;
  }
  if (deep->narrowed && !any)
    writer_note(writer, NOTE_REPLAY, "Nothing that --kernel names was replayed.");
}
