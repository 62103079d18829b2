// Turns counts of CUPTI's stall reasons into shares, and explains each reason in plain words.
#include "analyzer/kernels/stalls.h"

#include <string.h>

// With fewer samples than this, a share's standard error can exceed 10 percentage points.
enum { MIN_SAMPLES = 25 };

static const struct {
  const char *reason, *words;
} explanations[] = {
    {"long_scoreboard", "waiting for global memory"},
    {"short_scoreboard", "waiting for shared memory or a special function"},
    {"barrier", "waiting for other warps at a barrier"},
    {"membar", "waiting at a memory fence"},
    {"math_pipe_throttle", "queueing for an arithmetic pipe"},
    {"mio_throttle", "queueing for shared memory or special functions"},
    {"lg_throttle", "queueing to access global memory"},
    {"tex_throttle", "queueing for the texture unit"},
    {"wait", "waiting for the previous instruction"},
    {"not_selected", "ready, while another warp runs"},
    {"warpgroup_arrive", "waiting for tensor cores"},
    {"gmma", "waiting for tensor cores"},
    {"no_instructions", "waiting for instructions to be fetched"},
    {"branch_resolving", "waiting for a branch"},
    {"dispatch_stall", "held up in dispatch"},
    {"sleeping", "asleep"},
    {"drain", "finishing its stores before exit"},
    {"imc_miss", "waiting for constants"},
    {"misc", "stalled for other reasons"},
};

bool stalls_add(struct stall_mix *mix, const char *reason, int64_t count) {
  // A warp that was selected issued an instruction, so it was not stalled.
  if (!count || !strcmp(reason, "selected")) return true;
  struct stall_share stall = {reason, reason, (double)count};
  for (size_t i = 0; i < COUNT_OF(explanations); i++)
    if (!strcmp(reason, explanations[i].reason)) stall.words = explanations[i].words;
  mix->total = saturating_sum(mix->total, count);
  return ARRAY_PUSH(&mix->shares, stall);
}

static int compare_shares(const void *left, const void *right) {
  const struct stall_share *a = left, *b = right;
  return COMPARE(b->share, a->share) ?: strcmp(a->reason, b->reason);
}

void stalls_conclude(struct stall_mix *mix) {
  if (mix->total < MIN_SAMPLES) mix->shares.count = 0;
  array_sort(mix->shares.items, mix->shares.count, sizeof(struct stall_share), compare_shares);
  for (size_t i = mix->shares.count; i--;) {
    struct stall_share *stall = &mix->shares.items[i];
    stall->share /= (double)mix->total;
    // A warp that is ready but not selected shows only that there are warps to spare, so that
    // reason is never the leading stall.
    if (strcmp(stall->reason, "not_selected") != 0) mix->leading = stall;
  }
}

double stalls_share(const struct stall_mix *mix, const char *reason) {
  double share = 0;
  for (size_t i = 0; i < mix->shares.count; i++)
    if (!strcmp(mix->shares.items[i].reason, reason)) share += mix->shares.items[i].share;
  return share;
}

bool stalls_is_on_memory(const char *reason) {
  return !strcmp(reason, "long_scoreboard") || !strcmp(reason, "lg_throttle");
}

bool stalls_is_on_shared_memory(const char *reason) {
  return !strcmp(reason, "short_scoreboard") || !strcmp(reason, "mio_throttle");
}

static double share_of_reasons(const struct stall_mix *mix, bool (*counts)(const char *reason)) {
  double share = 0;
  for (size_t i = 0; i < mix->shares.count; i++)
    if (counts(mix->shares.items[i].reason)) share += mix->shares.items[i].share;
  return share;
}

double stalls_on_memory(const struct stall_mix *mix) {
  return share_of_reasons(mix, stalls_is_on_memory);
}

double stalls_on_shared_memory(const struct stall_mix *mix) {
  return share_of_reasons(mix, stalls_is_on_shared_memory);
}
